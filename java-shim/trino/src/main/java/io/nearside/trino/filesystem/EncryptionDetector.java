package io.nearside.trino.filesystem;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.Encryption;
import io.nearside.bridge.file.HadoopStreams;
import io.nearside.trino.internals.FileSystemInternals;
import io.trino.filesystem.TrinoInputFile;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;

/** Restricts the tiers that may hold a file, according to how the file is encrypted. */
final class EncryptionDetector {
  private EncryptionDetector() {}

  /**
   * Applies the restrictions to {@code cachedFile}. It must be called before the first read.
   *
   * @param remoteReader an input or a stream that {@code file} has opened in storage
   */
  static void applyRestrictions(TrinoInputFile file, Closeable remoteReader, CachedFile cachedFile)
      throws IOException {
    try {
      Object reader = FileSystemInternals.unwrap(remoteReader);
      Optional<Encryption> encryption = FileSystemInternals.detectEncryption(file, reader);
      if (encryption.isPresent()) {
        encryption.get().applyRestrictions(cachedFile);
      } else {
        // For a reader of an unknown class, this restricts the file to memory.
        HadoopStreams.applyRestrictions(cachedFile, reader);
      }
    } catch (ReflectiveOperationException _) {
      // The encryption is unknown, so apply the strictest rule, which caches nothing.
      Encryption.CLIENT_KEY.applyRestrictions(cachedFile);
    }
  }
}
