package io.nearside.presto.filesystem;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.file.Encryption;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class EncryptionDetectorTest {
  @ParameterizedTest
  @CsvSource({
    "s3://lake/file, presto.s3.sse.type, kms, KMS_KEY",
    "s3://lake/file, presto.s3.sse.type, S3, NONE",
    "s3://lake/file, fs.s3a.encryption.algorithm, SSE-KMS, KMS_KEY",
    "s3://lake/file, fs.s3a.bucket.other.encryption.algorithm, SSE-C, NONE",
    "gs://lake/file, fs.gs.encryption.key, key, CLIENT_KEY",
    "gs://lake/file, presto.s3.kms-key-id, key, NONE",
    "hdfs://namenode/file, presto.s3.kms-key-id, key, NONE",
    "custom://lake/file, presto.s3.kms-key-id, key, CLIENT_KEY"
  })
  void settingAppliesOnlyToItsStoreAndBucket(
      URI uri, String name, String value, Encryption expected) {
    Configuration configuration = new Configuration(false);
    configuration.setBoolean("presto.s3.sse.enabled", true);
    configuration.set(name, value);

    assertThat(EncryptionDetector.detectEncryption(uri, configuration)).isEqualTo(expected);
  }
}
