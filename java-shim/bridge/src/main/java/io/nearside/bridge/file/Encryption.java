package io.nearside.bridge.file;

import java.io.IOException;
import java.util.Locale;

/** How a file is encrypted in storage, which determines the tiers that may hold its plaintext. */
public enum Encryption {
  /** The file is not encrypted, or only with a key that is invisible to readers. */
  NONE,

  /**
   * Storage decrypts the file with a KMS key. The file is cached in memory only, unless {@code
   * nearside.kms-data-on-disk} is true.
   */
  KMS_KEY,

  /**
   * The file is in an HDFS encryption zone, or its reader is unknown and may decrypt it. The file
   * is cached in memory only.
   */
  TRANSPARENT,

  /**
   * The client supplies the key or decrypts the file itself. The file is not cached, because a hit
   * would not require the key.
   */
  CLIENT_KEY;

  /**
   * Classifies a value of {@code fs.s3a.encryption.algorithm}. An unknown algorithm, such as one
   * that a later Hadoop release adds, counts as {@link #CLIENT_KEY}.
   */
  public static Encryption fromS3aAlgorithm(String algorithm) {
    switch (algorithm.toUpperCase(Locale.ROOT)) {
      case "":
      case "AES256":
        return NONE;
      case "SSE-KMS":
      case "DSSE-KMS":
        return KMS_KEY;
      default:
        return CLIENT_KEY;
    }
  }

  /**
   * Restricts the tiers that may hold {@code file}. It must be called before the first byte is read
   * from storage. Restrictions accumulate over several calls.
   */
  public void applyRestrictions(CachedFile file) throws IOException {
    switch (this) {
      case NONE:
        break;
      case KMS_KEY:
        file.markKmsEncrypted();
        break;
      case TRANSPARENT:
        file.setMemoryOnly();
        break;
      case CLIENT_KEY:
        file.disableAdmission();
        break;
    }
  }
}
