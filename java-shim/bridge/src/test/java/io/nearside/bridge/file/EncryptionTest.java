package io.nearside.bridge.file;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class EncryptionTest {
  @ParameterizedTest
  @CsvSource({
    "'', NONE",
    "aes256, NONE",
    "SSE-KMS, KMS_KEY",
    "DSSE-KMS, KMS_KEY",
    "SSE-C, CLIENT_KEY",
    "CSE-KMS, CLIENT_KEY",
    "UNKNOWN-ALGORITHM, CLIENT_KEY"
  })
  void s3aAlgorithmIsClassifiedByWhoHoldsTheKey(String algorithm, Encryption expected) {
    assertThat(Encryption.fromS3aAlgorithm(algorithm)).isEqualTo(expected);
  }
}
