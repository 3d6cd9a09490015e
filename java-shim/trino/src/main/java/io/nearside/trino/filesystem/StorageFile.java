package io.nearside.trino.filesystem;

import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.file.WriterCheck;
import io.nearside.trino.internals.FileSystemInternals;
import io.nearside.trino.internals.HdfsInternals;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import java.io.IOException;
import java.util.Set;

/**
 * Accesses a split's file in storage, bypassing the cache, with the credentials of the split's
 * user.
 */
record StorageFile(SplitStorage storage, Location location, long length) implements RemoteFile {
  private static final Set<String> S3_SCHEMES = Set.of("s3", "s3a", "s3n");

  /** Uses a new {@link TrinoInputFile}, because the reader's instance returns the listed status. */
  @Override
  public FileVersion fetchVersion() throws IOException {
    return FileScope.UNCACHED.callInScope(
        () -> storage.getFileVersion(storage.getFileSystem().newInputFile(location)));
  }

  @Override
  public void checkAccess() throws IOException {
    try (TrinoInput input = openInput()) {
      input.readFully(0, new byte[1], 0, 1);
    }
  }

  @Override
  public boolean isUnderConstruction(long listedLength) throws IOException {
    return WriterCheck.isUnderConstruction(
        location.scheme().orElse(""),
        listedLength,
        () -> HdfsInternals.isOpenForWrite(createInputFile(listedLength)),
        () -> FileScope.UNCACHED.callInScope(createInputFile(listedLength)::newStream),
        TrinoInputStream::seek);
  }

  /**
   * Returns the URI with its S3 endpoint appended, for a catalog in which one bucket name can refer
   * to different servers. The result is hashed into the cache key.
   */
  String getUriWithEndpoint() throws IOException {
    if (location.scheme().filter(S3_SCHEMES::contains).isEmpty()) {
      return location.toString();
    }
    // Opening an S3 input makes no request.
    try (TrinoInput input = openInput()) {
      return location + " at " + FileSystemInternals.getS3Endpoint(input);
    }
  }

  private TrinoInput openInput() throws IOException {
    return FileScope.UNCACHED.callInScope(createInputFile(length)::newInput);
  }

  private TrinoInputFile createInputFile(long fileLength) {
    return ScopedInputFile.unwrap(storage.getFileSystem().newInputFile(location, fileLength));
  }
}
