package io.nearside.trino.filesystem;

import io.airlift.units.Duration;
import io.trino.filesystem.FileIterator;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoOutputFile;
import io.trino.filesystem.UriLocation;
import io.trino.filesystem.encryption.EncryptionKey;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.Optional;
import java.util.Set;

/**
 * The file system of the delegate's file readers. It opens files through the current thread's
 * {@link FileScope}, and forwards all other calls.
 */
public final class CachingFileSystem implements TrinoFileSystem {
  private final TrinoFileSystem delegate;

  public CachingFileSystem(TrinoFileSystem delegate) {
    this.delegate = delegate;
  }

  @Override
  public TrinoInputFile newInputFile(Location location) {
    return new ScopedInputFile(delegate.newInputFile(location));
  }

  @Override
  public TrinoInputFile newEncryptedInputFile(Location location, EncryptionKey key) {
    return new ScopedInputFile(delegate.newEncryptedInputFile(location, key));
  }

  @Override
  public TrinoInputFile newInputFile(Location location, long length) {
    return new ScopedInputFile(delegate.newInputFile(location, length));
  }

  @Override
  public TrinoInputFile newEncryptedInputFile(Location location, long length, EncryptionKey key) {
    return new ScopedInputFile(delegate.newEncryptedInputFile(location, length, key));
  }

  @Override
  public TrinoInputFile newInputFile(Location location, long length, Instant lastModified) {
    return new ScopedInputFile(delegate.newInputFile(location, length, lastModified));
  }

  @Override
  public TrinoInputFile newEncryptedInputFile(
      Location location, long length, Instant lastModified, EncryptionKey key) {
    return new ScopedInputFile(delegate.newEncryptedInputFile(location, length, lastModified, key));
  }

  @Override
  public TrinoOutputFile newOutputFile(Location location) {
    return delegate.newOutputFile(location);
  }

  @Override
  public TrinoOutputFile newEncryptedOutputFile(Location location, EncryptionKey key) {
    return delegate.newEncryptedOutputFile(location, key);
  }

  @Override
  public void deleteFile(Location location) throws IOException {
    delegate.deleteFile(location);
  }

  @Override
  public void deleteFiles(Collection<Location> locations) throws IOException {
    delegate.deleteFiles(locations);
  }

  @Override
  public void deleteDirectory(Location location) throws IOException {
    delegate.deleteDirectory(location);
  }

  @Override
  public void renameFile(Location source, Location target) throws IOException {
    delegate.renameFile(source, target);
  }

  @Override
  public FileIterator listFiles(Location location) throws IOException {
    return delegate.listFiles(location);
  }

  @Override
  public FileIterator listFilesStartingFrom(Location location, String startingFrom)
      throws IOException {
    return delegate.listFilesStartingFrom(location, startingFrom);
  }

  @Override
  public Optional<Boolean> directoryExists(Location location) throws IOException {
    return delegate.directoryExists(location);
  }

  @Override
  public void createDirectory(Location location) throws IOException {
    delegate.createDirectory(location);
  }

  @Override
  public void renameDirectory(Location source, Location target) throws IOException {
    delegate.renameDirectory(source, target);
  }

  @Override
  public Set<Location> listDirectories(Location location) throws IOException {
    return delegate.listDirectories(location);
  }

  @Override
  public Optional<Location> createTemporaryDirectory(
      Location targetPath, String temporaryPrefix, String relativePrefix) throws IOException {
    return delegate.createTemporaryDirectory(targetPath, temporaryPrefix, relativePrefix);
  }

  @Override
  public Optional<UriLocation> preSignedUri(Location location, Duration ttl) throws IOException {
    return delegate.preSignedUri(location, ttl);
  }

  @Override
  public Optional<UriLocation> encryptedPreSignedUri(
      Location location, Duration ttl, EncryptionKey key) throws IOException {
    return delegate.encryptedPreSignedUri(location, ttl, key);
  }
}
