package io.nearside.bridge.file;

import java.io.IOException;

/** Reads a file from storage with the engine's own file system and credentials. */
@FunctionalInterface
public interface RemoteReader {
  /**
   * Returns the number of bytes read, which is less than {@code length} only at the end of the
   * file.
   */
  int read(long position, byte[] buffer, int offset, int length) throws IOException;
}
