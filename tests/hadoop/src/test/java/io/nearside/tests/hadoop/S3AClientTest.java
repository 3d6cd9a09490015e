package io.nearside.tests.hadoop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.HadoopCacheStatistics;
import io.nearside.tests.fixtures.Prerequisite;
import io.nearside.tests.fixtures.S3;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.AccessDeniedException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class S3AClientTest {
  private static S3 s3;

  @BeforeAll
  static void awaitServer() throws Exception {
    Prerequisite.SEAWEEDFS.checkInstalled();
    s3 = SharedServers.S3_SERVER.get();
  }

  @ParameterizedTest
  @ValueSource(strings = {"analytics", "classic"})
  void warmReadMakesOneAccessCheckAndOverwriteIsVisibleImmediately(String streamType)
      throws IOException {
    FileSystem owner = newS3AClient(S3.OWNER, Map.of("fs.s3a.input.stream.type", streamType));
    for (int seed = 0; seed < 2; seed++) {
      TestFile file = TestFile.write(owner, "/" + streamType, 1_000_000, seed);
      assertThat(file.readAndCheckHit(owner)).isFalse();

      try (FSDataInputStream stream = owner.open(file.path())) {
        file.assertRangeMatches(stream, 0, file.getLength());
        assertThat(stream.getIOStatistics().counters())
            .containsEntry("nearside_access_proofs", 1L)
            .containsEntry("nearside_memory_read_bytes", 1_000_000L)
            .as("counters of the underlying S3A stream")
            .doesNotContainKey("stream_read_opened");
      }
    }
    assertThatThrownBy(() -> owner.open(new Path("/missing")))
        .isInstanceOf(FileNotFoundException.class);
  }

  @Test
  void unauthorizedUserIsDeniedEvenWithFileStatus() throws Exception {
    FileSystem owner = newS3AClient(S3.OWNER, Map.of());
    FileSystem unauthorized = newS3AClient(S3.UNAUTHORIZED_USER, Map.of());
    TestFile file = TestFile.write(owner, "/private", 100_000, 3);
    assertThat(List.of(file.readAndCheckHit(owner), file.readAndCheckHit(owner)))
        .containsExactly(false, true);
    FileStatus status = owner.getFileStatus(file.path());

    assertThatThrownBy(() -> file.readAndCheckHit(unauthorized))
        .isInstanceOf(AccessDeniedException.class);
    try (FSDataInputStream stream =
        unauthorized.openFile(file.path()).withFileStatus(status).build().get()) {
      assertThatThrownBy(stream::read).isInstanceOf(IOException.class);
      assertThat(SharedServers.getStreamCounter(stream, "memory_read_bytes")).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"analytics", "classic"})
  void readFailsIfObjectIsReplacedAfterOpen(String streamType) throws IOException {
    FileSystem owner =
        newS3AClient(
            S3.OWNER, Map.of("fs.s3a.input.stream.type", streamType, "fs.s3a.retry.limit", 0));
    TestFile original = TestFile.write(owner, "/swapped-" + streamType, 100_000, 4);
    try (FSDataInputStream stream = owner.open(original.path())) {
      TestFile.write(owner, original.path().toString(), original.getLength(), 5);

      assertThatThrownBy(stream::read).isInstanceOf(IOException.class);
    }
  }

  @Test
  void cacheIsBypassedWithoutChangeDetection() throws IOException {
    FileSystem owner = newS3AClient(S3.OWNER, Map.of("fs.s3a.change.detection.mode", "none"));
    try (FSDataInputStream stream = owner.open(TestFile.write(owner, "/unheld", 1, 6).path())) {
      assertThat(stream.getIOStatistics().counters()).doesNotContainKey("nearside_hits");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void kmsEncryptedDataIsWrittenToDiskOnlyIfAllowed(boolean isAllowed) throws IOException {
    TestFile file =
        TestFile.write(newS3AClient(S3.OWNER, Map.of()), "/kms-" + isAllowed, 100_000, 7);
    Map<String, Object> settings = SharedServers.newSiteProperties("kms-" + isAllowed);
    settings.put("fs.s3a.encryption.algorithm", "SSE-KMS");
    if (isAllowed) {
      settings.put("nearside.kms-data-on-disk", true);
    }
    FileSystem reader = newS3AClient(S3.OWNER, settings);

    assertThat(List.of(file.readAndCheckHit(reader), file.readAndCheckHit(reader)))
        .containsExactly(false, true);
    assertThat(HadoopCacheStatistics.getStatistic("disk_used_bytes") > 0).isEqualTo(isAllowed);
  }

  private static FileSystem newS3AClient(String user, Map<String, Object> settings)
      throws IOException {
    Map<String, Object> site = SharedServers.newSiteProperties("objects");
    site.putAll(settings);
    site.put("fs.s3a.endpoint", s3.getEndpoint());
    site.put("fs.s3a.endpoint.region", "us-east-1");
    site.put("fs.s3a.path.style.access", true);
    site.put(
        "fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
    site.put("fs.s3a.access.key", user);
    site.put("fs.s3a.secret.key", user);
    site.put("fs.s3a.fast.upload.buffer", "array");
    return FileSystem.newInstance(
        URI.create(s3.getUri("/").replace("s3:", "s3a:")), SharedServers.newConfiguration(site));
  }
}
