package io.nearside.trino.filesystem;

import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import java.io.IOException;
import java.time.Instant;

/** A file that is opened through the current {@link FileScope}, or directly if there is none. */
record ScopedInputFile(TrinoInputFile delegate) implements TrinoInputFile {
  /** Returns the file of Trino's file system that {@code file} is or wraps. */
  static TrinoInputFile unwrap(TrinoInputFile file) {
    return file instanceof ScopedInputFile(TrinoInputFile wrappedFile) ? wrappedFile : file;
  }

  @Override
  public TrinoInput newInput() throws IOException {
    return getScope().openInput(delegate);
  }

  @Override
  public TrinoInputStream newStream() throws IOException {
    return getScope().openStream(delegate);
  }

  @Override
  public long length() throws IOException {
    return delegate.length();
  }

  @Override
  public Instant lastModified() throws IOException {
    return delegate.lastModified();
  }

  @Override
  public boolean exists() throws IOException {
    return delegate.exists();
  }

  @Override
  public Location location() {
    return delegate.location();
  }

  @Override
  public String toString() {
    return delegate.toString();
  }

  private static FileScope getScope() {
    return FileScope.CURRENT.orElse(FileScope.UNCACHED);
  }
}
