package io.nearside.tests.hadoop;

import static io.nearside.tests.fixtures.HadoopCacheStatistics.getStatistic;
import static io.nearside.tests.fixtures.HadoopCacheStatistics.waitUntilIdle;
import static io.nearside.tests.hadoop.SharedServers.DIRECTORY;
import static io.nearside.tests.hadoop.SharedServers.HDFS;
import static io.nearside.tests.hadoop.SharedServers.getStreamCounter;
import static io.nearside.tests.hadoop.SharedServers.newHdfsClient;
import static io.nearside.tests.hadoop.SharedServers.newSiteProperties;
import static io.nearside.tests.hadoop.TestFile.BLOCK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Java8;
import io.nearside.tests.fixtures.Prerequisite;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DFSInputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class HdfsClientTest {
  @Test
  void allReadMethodsReturnFileContentColdAndWarm() throws IOException {
    Map<String, Object> site = newSiteProperties("kinds");
    // The NameNode then returns only the first block's location when the file is opened.
    site.put("dfs.client.read.prefetch.size", BLOCK_BYTES);
    FileSystem hdfs = newHdfsClient(site);

    TestFile file = TestFile.write(hdfs, "/kinds", 5 * BLOCK_BYTES + 17, 1);

    assertRandomReadsMatch(hdfs, file);
    file.readAndCheckHit(hdfs);
    HdfsTraffic before = HDFS.readTraffic();
    assertRandomReadsMatch(hdfs, file);

    assertThat(HDFS.readTraffic().minus(before).blocksRead()).isZero();
  }

  @Test
  void openStreamFillsCacheAndSupportsLibhdfsCapabilities() throws IOException {
    FileSystem hdfs = newHdfsClient(newSiteProperties("open"));
    TestFile file = TestFile.write(hdfs, "/open", BLOCK_BYTES, 2);
    try (HdfsDataInputStream first = (HdfsDataInputStream) hdfs.open(file.path());
        HdfsDataInputStream second = (HdfsDataInputStream) hdfs.open(file.path())) {
      file.assertRangeMatches(first, 1000, 5000);
      first.unbuffer();
      waitUntilIdle();
      file.assertRangeMatches(second, 2000, 3000);

      assertThat(first.getReadStatistics().getTotalBytesRead()).isEqualTo(5000);
      assertThat(second.getReadStatistics().getTotalBytesRead()).isZero();
      assertThat(second.getIOStatistics().counters())
          .containsEntry("stream_read_bytes", 3000L)
          .containsEntry("nearside_memory_read_bytes", 3000L);
      assertThat(List.of("in:readbytebuffer", "in:preadbytebuffer", "in:unbuffer", "in:readahead"))
          .allMatch(second::hasCapability);
    }
    assertThat(hdfs).isInstanceOf(DistributedFileSystem.class);
  }

  @Test
  void fileReplacedWithSameLengthAndModificationTimeReturnsNewBytes() throws IOException {
    FileSystem hdfs = newHdfsClient(newSiteProperties("replaced"));
    for (int seed = 0; seed < 2; seed++) {
      TestFile file = TestFile.write(hdfs, "/replaced", 100_000, seed);
      hdfs.setTimes(file.path(), 1_000_000, -1);

      assertThat(List.of(file.readAndCheckHit(hdfs), file.readAndCheckHit(hdfs)))
          .containsExactly(false, true);
    }
  }

  @Test
  void openStreamRemainsValidAfterAppendAndRename() throws IOException {
    FileSystem hdfs = newHdfsClient(newSiteProperties("appended"));
    TestFile file = TestFile.write(hdfs, "/appended", 2 * BLOCK_BYTES, 3);
    try (FSDataInputStream stream = hdfs.open(file.path())) {
      file.assertRangeMatches(stream, 0, 1000);
      waitUntilIdle();
      file.assertRangeMatches(stream, 0, 1000);
      try (FSDataOutputStream output = hdfs.append(file.path())) {
        output.write(7);
        output.hflush();
        try (FSDataInputStream laterStream = hdfs.open(file.path())) {
          assertThat(laterStream.readAllBytes()).hasSize(file.getLength() + 1).endsWith((byte) 7);
        }
      }
      hdfs.rename(file.path(), new Path("/renamed"));

      file.assertRangeMatches(stream, 500, BLOCK_BYTES);
      assertThat(getStreamCounter(stream, "memory_read_bytes")).isEqualTo(1500);
    }
  }

  @Test
  void fileUnderConstructionIsNotAdmitted() throws IOException {
    FileSystem hdfs = newHdfsClient(newSiteProperties("unclosed"));
    Path path = new Path("/unclosed");
    try (FSDataOutputStream output = hdfs.create(path)) {
      output.write(new byte[1000]);
      output.hflush();
      try (FSDataInputStream stream = hdfs.open(path)) {
        assertThat(stream.readAllBytes()).hasSize(1000);
        assertThat(stream.getWrappedStream()).isInstanceOf(DFSInputStream.class);
      }
    }
    try (FSDataInputStream stream = hdfs.open(path)) {
      assertThat(stream.readAllBytes()).hasSize(1000);
      assertThat(getStreamCounter(stream, "misses")).isPositive();
      assertThat(stream.getWrappedStream()).isNotInstanceOf(DFSInputStream.class);
    }
  }

  @Test
  void proxyUserIsServedOnlyWhileHdfsGrantsAccess() throws Exception {
    TestFile file =
        TestFile.write(newHdfsClient(newSiteProperties("proxies")), "/private/file", 100_000, 4);
    HDFS.getFiles().restrictToOwner("/private", "alice");
    FileSystem alice = newProxyUserClient("alice", newSiteProperties("proxies"));
    FileSystem bob = newProxyUserClient("bob", newSiteProperties("proxies"));
    assertThat(List.of(file.readAndCheckHit(alice), file.readAndCheckHit(alice)))
        .containsExactly(false, true);

    assertThatThrownBy(() -> file.readAndCheckHit(bob)).isInstanceOf(AccessControlException.class);
    HDFS.getFiles().restrictToOwner("/private", "bob");
    assertThat(file.readAndCheckHit(bob)).isTrue();
    assertThatThrownBy(() -> file.readAndCheckHit(alice))
        .isInstanceOf(AccessControlException.class);
  }

  @Test
  void fileInEncryptionZoneIsNotWrittenToDisk() throws IOException {
    DistributedFileSystem hdfs = (DistributedFileSystem) newHdfsClient(newSiteProperties("zone"));
    hdfs.mkdirs(new Path("/zone"));
    hdfs.createEncryptionZone(new Path("/zone"), Hdfs.ENCRYPTION_KEY_NAME);
    TestFile secret = TestFile.write(hdfs, "/zone/secret", BLOCK_BYTES, 5);
    TestFile plain = TestFile.write(hdfs, "/plain", BLOCK_BYTES, 6);

    assertThat(
            List.of(
                secret.readAndCheckHit(hdfs),
                secret.readAndCheckHit(hdfs),
                plain.readAndCheckHit(hdfs)))
        .containsExactly(false, true, false);
    assertThat(getStatistic("disk_used_bytes") / BLOCK_BYTES).isOne();
  }

  @Test
  void viewfsSharesEntriesWithItsTarget() throws IOException {
    Map<String, Object> site = newSiteProperties("view");
    site.put("fs.viewfs.mounttable.warehouse.link./mounted", HDFS.getUri("/target"));
    FileSystem view =
        FileSystem.newInstance(
            URI.create("viewfs://warehouse/"), SharedServers.newConfiguration(site));
    TestFile mounted = TestFile.write(view, "/mounted/file", 100_000, 7);
    TestFile target = new TestFile(new Path("/target/file"), mounted.content());

    assertThat(
            List.of(
                mounted.readAndCheckHit(view),
                target.readAndCheckHit(newHdfsClient(site)),
                mounted.readAndCheckHit(view)))
        .containsExactly(false, true, true);
  }

  @Test
  void newPathRuleAppliesToOpenStreamAndPurgesCachedData() throws IOException {
    java.nio.file.Path rules = Files.writeString(DIRECTORY.resolve("rules.json"), "{}");
    Map<String, Object> site = newSiteProperties("ruled");
    site.put("nearside.rules-file", rules);
    FileSystem hdfs = newHdfsClient(site);
    TestFile raw = TestFile.write(hdfs, "/raw/file", BLOCK_BYTES, 8);
    TestFile other = TestFile.write(hdfs, "/raw2/file", BLOCK_BYTES, 9);
    raw.readAndCheckHit(hdfs);
    other.readAndCheckHit(hdfs);
    try (FSDataInputStream stream = hdfs.open(raw.path())) {
      raw.assertRangeMatches(stream, 0, 10);

      Files.writeString(
          rules,
          "{\"rules\": [{\"path\": \"%s\", \"cache\": false}]}".formatted(HDFS.getUri("/raw/")));

      Await.waitUntil(
          "the stream bypasses the cache",
          () -> {
            raw.assertRangeMatches(stream, 0, 10);
            return getStreamCounter(stream, "bypassed_read_bytes") > 0;
          });
      assertThat(getStreamCounter(stream, "hits")).isPositive();
    }
    Await.waitUntil("one file is purged", () -> getStatistic("disk_used_bytes") / BLOCK_BYTES == 1);
    assertThat(List.of(raw.readAndCheckHit(hdfs), other.readAndCheckHit(hdfs)))
        .containsExactly(false, true);
  }

  @Test
  void fsShellOnJava8ReusesItsProcessDirectoryAcrossRuns() throws IOException {
    Prerequisite.JAVA_8.checkInstalled();
    Map<String, Object> site = newSiteProperties("shared");
    site.put("nearside.processes", 2);
    FileSystem hdfs = newHdfsClient(site);
    TestFile file = TestFile.write(hdfs, "/shell", 3 * BLOCK_BYTES, 10);
    file.readAndCheckHit(hdfs);
    java.nio.file.Path shellDirectory = Files.createDirectories(DIRECTORY.resolve("shell"));
    Hdfs.writeSiteFile(shellDirectory.resolve("core-site.xml"), site);

    for (String run : List.of("cold", "warm")) {
      HdfsTraffic before = HDFS.readTraffic();
      Java8.runFsShell(shellDirectory, "-get", HDFS.getUri("/shell"), run);

      assertThat(shellDirectory.resolve(run)).hasBinaryContent(file.content().array());
      assertThat(HDFS.readTraffic().minus(before).blocksRead() == 0).isEqualTo(run.equals("warm"));
    }
    assertThat(file.readAndCheckHit(hdfs)).isTrue();
    assertThat(getStatistic("disk_max_bytes")).isEqualTo(64 << 20);
  }

  @Test
  void lockedDirectoryFallsBackToMemoryUntilUnlocked() throws Exception {
    java.nio.file.Path processDirectory =
        Files.createDirectories(DIRECTORY.resolve("taken/process-0/nearside"));
    Process lockHolder =
        new ProcessBuilder(
                "flock", processDirectory.resolve("lock").toString(), "sh", "-c", "echo; read _")
            .start();
    assertThat(lockHolder.getInputStream().read()).isEqualTo('\n');
    FileSystem hdfs = newHdfsClient(newSiteProperties("taken"));
    TestFile file = TestFile.write(hdfs, "/taken", 100_000, 11);
    assertThat(List.of(file.readAndCheckHit(hdfs), file.readAndCheckHit(hdfs)))
        .containsExactly(false, true);
    assertThat(getStatistic("disk_max_bytes")).isZero();

    lockHolder.getOutputStream().close();

    Await.waitUntil(
        "the cache has opened the disk",
        () -> file.readAndCheckHit(hdfs) && getStatistic("disk_max_bytes") > 0);
  }

  @ParameterizedTest
  @CsvSource({
    "fs.cache.max-sizes, 5 parsecs, Invalid value '5 parsecs' for fs.cache.max-sizes",
    "fs.cache.max-sizes, 1kb, fs.cache.max-sizes sets the size of",
    "nearside.processes, 0, Invalid value '0' for nearside.processes",
    "Nearside.Memory-Size, 1GB, has no setting [Nearside.Memory-Size]",
    "nearside.rules-file, missing.json, as nearside.rules-file"
  })
  void invalidPropertyErrorNamesProperty(String name, String value, String message) {
    Map<String, Object> site = newSiteProperties("refused");
    site.put(name, value);

    assertThatThrownBy(() ->
            TestFile.write(newHdfsClient(site), "/refused", 1, 0)
                .readAndCheckHit(newHdfsClient(site)))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(message);
  }

  @Test
  void disabledCacheReturnsUnwrappedStream() throws IOException {
    Map<String, Object> site = newSiteProperties("off");
    site.put("fs.cache.enabled", " FALSE\r\n");
    FileSystem hdfs = newHdfsClient(site);
    try (FSDataInputStream stream = hdfs.open(TestFile.write(hdfs, "/off", 1, 0).path())) {
      assertThat(stream).isExactlyInstanceOf(HdfsDataInputStream.class);
    }
  }

  private static FileSystem newProxyUserClient(String user, Map<String, Object> site)
      throws Exception {
    return UserGroupInformation.createProxyUser(user, UserGroupInformation.getLoginUser())
        .doAs((PrivilegedExceptionAction<FileSystem>) () -> newHdfsClient(site));
  }

  private static void assertRandomReadsMatch(FileSystem hdfs, TestFile file) throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    int capacity = 3 * BLOCK_BYTES;
    List<ByteBuffer> buffers =
        List.of(
            ByteBuffer.allocateDirect(capacity),
            ByteBuffer.allocate(capacity + 3).slice(3, capacity));
    try (FSDataInputStream stream = hdfs.open(file.path())) {
      for (int iteration = 0; iteration < 200; iteration++) {
        int position = random.nextInt(file.getLength());
        int length = 1 + random.nextInt(1 << random.nextInt(4, 22));
        int expected = Math.min(length, file.getLength() - position);
        ByteBuffer buffer = buffers.get(iteration % 2).clear().position(5).limit(5 + length);
        long before = stream.getPos();
        if (random.nextBoolean()) {
          assertThat(stream.read(position, buffer)).isEqualTo(expected);
          assertThat(stream.getPos()).isEqualTo(before);
        } else {
          stream.seek(position);
          assertThat(stream.read(buffer)).isEqualTo(expected);
          assertThat(stream.getPos()).isEqualTo(position + expected);
        }
        assertThat(buffer.flip().position(5).mismatch(file.content().slice(position, expected)))
            .isEqualTo(-1);
        if (iteration % 16 == 0) {
          stream.unbuffer();
        }
      }
      assertThat(stream.read(file.getLength(), buffers.getFirst().clear())).isEqualTo(-1);
    }
  }
}
