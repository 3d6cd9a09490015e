package io.nearside.manager;

import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.file.RemoteReader;
import io.trino.spi.cache.BlobSource;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;

/**
 * Reads a file from storage with the credentials of the query's user. It serializes the calls to
 * the {@link BlobSource}, which is not thread-safe.
 */
final class SourceFile implements RemoteFile, RemoteReader, Closeable {
  private static final int MAX_CAUSE_DEPTH = 16;

  private final BlobSource source;
  private final FileVersion version;

  SourceFile(BlobSource source, FileVersion version) {
    this.source = source;
    this.version = version;
  }

  @Override
  public synchronized int read(long position, byte[] buffer, int offset, int length)
      throws IOException {
    source.readFully(position, buffer, offset, length);
    return length;
  }

  /** Makes no status call, because the content of a {@link FileKey} is immutable. */
  @Override
  public FileVersion fetchVersion() {
    return version;
  }

  @Override
  public void checkAccess() throws IOException {
    readByte(0);
  }

  /** Tries to read the byte after the end of the file, which transfers no data if there is none. */
  @Override
  public boolean isUnderConstruction(long listedLength) throws IOException {
    try {
      readByte(listedLength);
      return true;
    } catch (IOException e) {
      if (isCausedByEof(e)) {
        return false;
      }
      throw e;
    }
  }

  @Override
  public synchronized void close() throws IOException {
    source.close();
  }

  private void readByte(long position) throws IOException {
    read(position, new byte[1], 0, 1);
  }

  /** Trino's HDFS file system wraps the {@link EOFException} in a plain {@link IOException}. */
  private static boolean isCausedByEof(IOException failure) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSE_DEPTH; depth++) {
      if (cause instanceof EOFException) {
        return true;
      }
      cause = cause.getCause();
    }
    return false;
  }
}
