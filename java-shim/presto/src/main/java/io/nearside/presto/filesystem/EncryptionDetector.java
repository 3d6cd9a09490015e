package io.nearside.presto.filesystem;

import static com.facebook.presto.hive.s3.S3ConfigurationUpdater.S3_ENCRYPTION_MATERIALS_PROVIDER;
import static com.facebook.presto.hive.s3.S3ConfigurationUpdater.S3_KMS_KEY_ID;
import static com.facebook.presto.hive.s3.S3ConfigurationUpdater.S3_SSE_ENABLED;
import static com.facebook.presto.hive.s3.S3ConfigurationUpdater.S3_SSE_TYPE;
import static java.util.stream.Collectors.toSet;

import com.facebook.presto.hive.s3.PrestoS3SseType;
import com.google.common.collect.ImmutableSet;
import io.nearside.bridge.file.Encryption;
import java.net.URI;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;

/** Determines from a Hadoop configuration how an object in S3 or GCS is encrypted. */
final class EncryptionDetector {
  /** Object store settings do not apply to these schemes. Any other may be mapped to a store. */
  private static final Set<String> NON_OBJECT_STORE_SCHEMES =
      ImmutableSet.of("file", "hdfs", "viewfs");

  private EncryptionDetector() {}

  /**
   * Returns the most restrictive encryption that Presto's S3 client, EMRFS, S3A or the GCS
   * connector is configured to use for {@code uri}.
   *
   * @param configuration has the catalog's properties and its {@code hive.config.resources}
   */
  static Encryption detectEncryption(URI uri, Configuration configuration) {
    String scheme = String.valueOf(uri.getScheme());
    if (NON_OBJECT_STORE_SCHEMES.contains(scheme)) {
      return Encryption.NONE;
    }
    if (scheme.equals("gs")) {
      return configuration.get("fs.gs.encryption.key") == null
          ? Encryption.NONE
          : Encryption.CLIENT_KEY;
    }
    Set<Encryption> s3aEncryptions = getS3aEncryptions(uri.getAuthority(), configuration);
    if (s3aEncryptions.contains(Encryption.CLIENT_KEY)
        || configuration.get(S3_KMS_KEY_ID) != null
        || configuration.get(S3_ENCRYPTION_MATERIALS_PROVIDER) != null
        || configuration.getBoolean("fs.s3.cse.enabled", false)) {
      return Encryption.CLIENT_KEY;
    }
    boolean isPrestoSseKms =
        configuration.getBoolean(S3_SSE_ENABLED, false)
            && PrestoS3SseType.KMS.name().equalsIgnoreCase(configuration.getTrimmed(S3_SSE_TYPE));
    return isPrestoSseKms || s3aEncryptions.contains(Encryption.KMS_KEY)
        ? Encryption.KMS_KEY
        : Encryption.NONE;
  }

  /** Reads the global and the per-bucket algorithm, under both the current and the former name. */
  private static Set<Encryption> getS3aEncryptions(String bucket, Configuration configuration) {
    return Stream.of("fs.s3a.", "fs.s3a.bucket." + bucket + ".")
        .flatMap(prefix ->
            Stream.of(prefix + "encryption.algorithm", prefix + "server-side-encryption-algorithm"))
        .map(name -> Encryption.fromS3aAlgorithm(configuration.getTrimmed(name, "")))
        .collect(toSet());
  }
}
