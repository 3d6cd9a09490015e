package io.nearside.trino.filesystem;

import io.nearside.bridge.file.FileVersion;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import java.io.IOException;

/** Provides the file system of one split, and the versions of its files. */
public interface SplitStorage {
  /** Returns a {@link CachingFileSystem} that has the credentials of the split's user. */
  TrinoFileSystem getFileSystem();

  /**
   * Returns the version of {@code file}. This makes no request if {@code file} carries its listed
   * status.
   */
  default FileVersion getFileVersion(TrinoInputFile file) throws IOException {
    return new FileVersion(file.length(), file.lastModified().toEpochMilli());
  }
}
