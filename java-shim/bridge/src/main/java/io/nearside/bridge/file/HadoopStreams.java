package io.nearside.bridge.file;

import io.nearside.bridge.internals.HadoopInternals;
import java.io.IOException;

/** The caching rules for a stream that a Hadoop file system has opened. */
public final class HadoopStreams {
  private HadoopStreams() {}

  /**
   * Restricts {@code file} to memory if {@code stream} may decrypt its data, and disables caching
   * if a writer has the file open. It must be called before the first read from {@code stream}.
   *
   * @param stream any object; an instance of an unknown class restricts the file to memory
   */
  public static void applyRestrictions(CachedFile file, Object stream) throws IOException {
    if (!HadoopInternals.isUnencrypted(stream)) {
      Encryption.TRANSPARENT.applyRestrictions(file);
    }
    if (HadoopInternals.isUnderConstruction(stream)) {
      file.markUnderConstruction();
    }
  }
}
