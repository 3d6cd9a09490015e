package io.nearside.bridge.file;

import java.io.FileNotFoundException;
import java.io.IOException;

/**
 * The calls to storage that the cache needs in addition to the engine's reads. Any thread may make
 * them at any time, including after the file is closed.
 */
public interface RemoteFile {
  /**
   * Makes a status call. The result must not come from a listing or from an earlier call.
   *
   * @throws FileNotFoundException if the file no longer exists
   */
  FileVersion fetchVersion() throws IOException;

  /**
   * Reads one byte as the query's user, bypassing every cache. A status call is not sufficient,
   * because it can succeed without permission to read.
   */
  void checkAccess() throws IOException;

  /**
   * Returns true if a writer may have appended bytes that {@link #fetchVersion} does not report.
   *
   * @param listedLength the length that the file was opened with, which is positive
   */
  default boolean isUnderConstruction(long listedLength) throws IOException {
    return false;
  }
}
