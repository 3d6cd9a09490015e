package io.nearside.presto.filesystem;

import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.WorkerSplit;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.JceAesCtrCryptoCodec;
import org.apache.hadoop.fs.BufferedFSInputStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.crypto.CryptoFSDataInputStream;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
final class StorageFileTest {
  private static final int FILE_BYTES = 1 << 20;
  private static final SplitContext SPLIT_CONTEXT =
      new SplitContext("query", "sales", "orders", "", AccessMode.CATALOG);

  /** HDFS returns a crypto stream in an encryption zone, and EMRFS returns an unknown class. */
  @ParameterizedTest
  @CsvSource({"local, true", "crypto, false", "unknown stream, false", "unknown wrapper, false"})
  void onlyUnencryptedBytesReachTheDisk(
      String streamType, boolean isOnDisk, @TempDir File directory) throws Exception {
    File file = Files.write(new File(directory, "file").toPath(), new byte[FILE_BYTES]).toFile();
    assertThat(file.setLastModified(1_000_000)).isTrue();
    Path path = new Path(file.toURI());
    Configuration configuration = new Configuration(false);
    RawLocalFileSystem fileSystem = new RawLocalFileSystem();
    fileSystem.initialize(URI.create("file:///"), configuration);
    JceAesCtrCryptoCodec codec = new JceAesCtrCryptoCodec();
    codec.setConf(configuration);
    Callable<FSDataInputStream> opener =
        () -> {
          FSDataInputStream local = fileSystem.open(path);
          switch (streamType) {
            case "crypto":
              return new FSDataInputStream(
                  new CryptoFSDataInputStream(local, codec, 8192, new byte[16], new byte[16]));
            case "unknown stream":
              return new FSDataInputStream(new BufferedFSInputStream(new ZeroStream(), 8192));
            case "unknown wrapper":
              return new FSDataInputStream(local) {};
            default:
              return local;
          }
        };
    CacheSettings settings =
        createSettings("hive")
            .setDisks(
                singletonList(new File(directory, "cache").getPath()),
                singletonList(32L << 20),
                emptyList());

    try (NearsideCache cache = NearsideCache.open(settings);
        FSDataInputStream stream =
            openStream(
                cache,
                new StorageFile(fileSystem, path, opener),
                new FileVersion(FILE_BYTES, 1_000_000))) {
      waitUntilZero(cache, "recovering");
      stream.readFully(0, new byte[FILE_BYTES]);
      waitUntilZero(cache, "pending_fill_bytes");
      stream.readFully(0, new byte[FILE_BYTES]);

      assertThat(cache.getStatistics()).containsEntry("hits", 1L);
      assertThat(cache.getStatistics().get("disk_used_bytes") >= FILE_BYTES).isEqualTo(isOnDisk);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "presto.s3.kms-key-id, key, 0",
    "presto.s3.encryption-materials-provider, Provider, 0",
    "fs.s3.cse.enabled, TRUE, 0",
    "fs.s3a.server-side-encryption-algorithm, SSE-C, 0",
    "fs.s3a.bucket.lake.encryption.algorithm, CSE-KMS, 0",
    "fs.s3a.encryption.algorithm, UNKNOWN-ALGORITHM, 0",
    "fs.s3a.encryption.algorithm, AES256, 1"
  })
  void objectWithClientKeyIsNotAdmitted(
      String setting, String value, long expectedHits, @TempDir File directory) throws Exception {
    Path localPath =
        new Path(Files.write(new File(directory, "file").toPath(), new byte[FILE_BYTES]).toUri());
    Configuration configuration = new Configuration(false);
    configuration.set(setting, value);
    RawLocalFileSystem fileSystem = new RawLocalFileSystem();
    fileSystem.initialize(URI.create("file:///"), configuration);

    try (NearsideCache cache = NearsideCache.open(createSettings(setting));
        FSDataInputStream stream =
            openStream(
                cache,
                new StorageFile(
                    fileSystem, new Path("s3://lake/file"), () -> fileSystem.open(localPath)),
                FileVersion.ofImmutableFile(FILE_BYTES, "content"))) {
      stream.readFully(0, new byte[FILE_BYTES]);
      waitUntilZero(cache, "pending_fill_bytes");
      stream.readFully(0, new byte[FILE_BYTES]);

      assertThat(cache.getStatistics()).containsEntry("hits", expectedHits);
    }
  }

  @Test
  void sameUriAtTwoEndpointsHasSeparateEntries(@TempDir File directory) throws Exception {
    try (NearsideCache cache = NearsideCache.open(createSettings("endpoints"))) {
      for (byte content = 1; content <= 2; content++) {
        File file = new File(directory, "file" + content);
        Path localPath = new Path(Files.write(file.toPath(), new byte[] {content}).toUri());
        Configuration configuration = new Configuration(false);
        configuration.set("presto.s3.endpoint", "endpoint" + content);
        RawLocalFileSystem fileSystem = new RawLocalFileSystem();
        fileSystem.initialize(URI.create("file:///"), configuration);
        try (FSDataInputStream stream =
            openStream(
                cache,
                new StorageFile(
                    fileSystem, new Path("s3://lake/file"), () -> fileSystem.open(localPath)),
                FileVersion.ofImmutableFile(1, "content"))) {
          assertThat(stream.readByte()).isEqualTo(content);
        }
        waitUntilZero(cache, "pending_fill_bytes");
      }
    }
  }

  @Test
  void storageIsCalledAsTheUserThatOpenedTheFile() throws Exception {
    List<String> callers = new ArrayList<>();
    RawLocalFileSystem fileSystem =
        new RawLocalFileSystem() {
          @Override
          public FileStatus getFileStatus(Path path) throws IOException {
            callers.add(UserGroupInformation.getCurrentUser().getUserName());
            return new FileStatus();
          }
        };
    fileSystem.initialize(URI.create("file:///"), new Configuration(false));
    Callable<FSDataInputStream> opener =
        () -> {
          callers.add(UserGroupInformation.getCurrentUser().getUserName());
          return new FSDataInputStream(new ZeroStream());
        };
    StorageFile file =
        callAs("alice", () -> new StorageFile(fileSystem, new Path("/file"), opener));

    file.checkAccess();
    callAs("bob", file::fetchVersion);

    assertThat(callers).containsExactly("alice", "alice");
  }

  private static <T> T callAs(String user, PrivilegedExceptionAction<T> action) throws Exception {
    return UserGroupInformation.createRemoteUser(user).doAs(action);
  }

  private static CacheSettings createSettings(String catalogName) {
    return new CacheSettings(catalogName, "").setLocalNode("node", "host");
  }

  private static FSDataInputStream openStream(
      NearsideCache cache, StorageFile file, FileVersion version) throws IOException {
    try (WorkerSplit split = cache.openSplit(SPLIT_CONTEXT)) {
      return new FSDataInputStream(file.openCachedStream(split, version, false));
    }
  }

  private static void waitUntilZero(NearsideCache cache, String statisticName)
      throws InterruptedException {
    while (cache.getStatistics().get(statisticName) > 0) {
      Thread.sleep(1);
    }
  }

  /** An infinite stream of zeros whose class is unknown to the cache. */
  @SuppressWarnings("InputStreamSlowMultibyteRead")
  private static final class ZeroStream extends FSInputStream {
    private long position;

    @Override
    public int read() {
      position++;
      return 0;
    }

    @Override
    public void seek(long newPosition) {
      position = newPosition;
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public boolean seekToNewSource(long newPosition) {
      return false;
    }
  }
}
