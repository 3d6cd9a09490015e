package io.nearside.manager;

import static io.nearside.manager.ManagerConfig.SINGLE_ACCOUNT_CATALOGS;
import static io.trino.filesystem.cache.CacheKeyProvider.locationKey;
import static io.trino.spi.cache.CacheCapability.CAN_EXCEED_HEAP_SIZE;
import static io.trino.spi.cache.CacheCapability.LOW_LATENCY;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.cache.CacheFileSystem;
import io.trino.filesystem.cache.CacheKeyProvider;
import io.trino.filesystem.cache.DefaultCacheKeyProvider;
import io.trino.filesystem.cache.TrinoInputFileBlobSource;
import io.trino.filesystem.local.LocalFileSystem;
import io.trino.spi.Plugin;
import io.trino.spi.TrinoException;
import io.trino.spi.cache.Blob;
import io.trino.spi.cache.BlobCacheManager;
import io.trino.spi.cache.BlobCacheManagerFactory;
import io.trino.spi.cache.CacheKey;
import io.trino.spi.catalog.CatalogName;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.UUID;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads local files through Trino's {@link CacheFileSystem} and the native library. */
@Timeout(180)
final class NearsideCacheManagerTest {
  private static final int FILE_BYTES = 200_000;
  private static final CatalogName CATALOG = new CatalogName("lake");
  private static final MBeanServer MBEAN_SERVER = ManagementFactory.getPlatformMBeanServer();

  /** The keys of Hive, Hudi and Lakehouse. */
  private static final CacheKeyProvider VERSION_KEYS = new DefaultCacheKeyProvider();

  /** The keys of Delta Lake and Iceberg. */
  private static final CacheKeyProvider LOCATION_KEYS =
      file -> Optional.of(locationKey(file.location()));

  @TempDir private Path storageDirectory;
  @TempDir private Path nodeDirectory;

  private final Random random = new Random(1);
  private final Map<String, String> properties = new HashMap<>();
  private BlobCacheManager manager;
  private RecordingCache cache;

  @BeforeEach
  void startWithDefaults() throws Exception {
    properties.put("fs.cache.directories", nodeDirectory.resolve("cache").toString());
    properties.put("fs.cache.max-sizes", "32MB");
    properties.put("nearside.memory-size", "32MB");
    startManager();
  }

  @AfterEach
  void stopManager() {
    manager.shutdown();
    assertThat(cache.openSourceCount).as("sources that were not closed exactly once").isZero();
  }

  @Test
  void managerCachesDataButNotLowLatencyMetadata() {
    assertThat(manager.hasCapability(CAN_EXCEED_HEAP_SIZE)).isTrue();
    assertThat(manager.hasCapability(LOW_LATENCY)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void warmReadFetchesOneByteForEachOpenAlsoAfterRestart(boolean hasVersion) throws Exception {
    CacheKeyProvider keys = hasVersion ? VERSION_KEYS : LOCATION_KEYS;
    String path = "part-" + UUID.randomUUID();
    byte[] content = writeFile(path);

    assertThat(countBytesToRead(keys, path, content)).isEqualTo(FILE_BYTES);
    assertThat(countBytesToRead(keys, path, content)).isEqualTo(1);
    assertThat(countBytesToRead(keys, path, content)).isEqualTo(1);
    restartManager();
    assertThat(countBytesToRead(keys, path, content)).isEqualTo(1);
    assertThat(getMetric("disk_read_bytes")).isEqualTo(FILE_BYTES);
  }

  @Test
  void singleAccountCatalogSkipsAccessCheck() throws Exception {
    properties.put(SINGLE_ACCOUNT_CATALOGS, "other, LAKE");
    restartManager();
    byte[] content = writeFile("data");

    assertThat(countBytesToRead(VERSION_KEYS, "data", content)).isEqualTo(FILE_BYTES);
    assertThat(countBytesToRead(VERSION_KEYS, "data", content)).isZero();
  }

  @Test
  void cachedFileIsDeniedWhenStorageDeniesIt() throws Exception {
    byte[] content = writeFile("data");
    countBytesToRead(VERSION_KEYS, "data", content);

    cache.isAccessDenied = true;

    assertThatThrownBy(() -> countBytesToRead(VERSION_KEYS, "data", content))
        .hasMessageContaining("Permission denied");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void recreatedDeltaTableReadsItsNewLog(boolean hasVersion) throws Exception {
    CacheKeyProvider keys = hasVersion ? VERSION_KEYS : LOCATION_KEYS;
    String path = "orders/_delta_log/00000000000000000000.json";
    countBytesToRead(keys, path, writeFile(path));

    // The new commit has the same length and modification time.
    countBytesToRead(keys, path, writeFile(path));

    assertThat(getMetric("hits") + getMetric("misses")).isZero();
  }

  @Test
  void fileReplacedWhileNodeIsDownIsReadFromStorage() throws Exception {
    countBytesToRead(VERSION_KEYS, "data", writeFile("data"));
    manager.shutdown();

    byte[] newContent = writeFile("data");
    Files.setLastModifiedTime(storageDirectory.resolve("data"), FileTime.fromMillis(2_000_000));
    startManager();

    assertThat(countBytesToRead(VERSION_KEYS, "data", newContent)).isEqualTo(FILE_BYTES);
  }

  @Test
  void hdfsFileLongerThanItsStatusIsDeclined() throws Exception {
    writeFile("log");
    CacheKey key = CacheKey.of("hdfs://namenode", "log", "2020-01-01T00:00:00Z#" + FILE_BYTES);
    getBlob(key, "log").orElseThrow().close();

    Files.write(storageDirectory.resolve("log"), new byte[1], APPEND);

    assertThat(getBlob(key, "log")).isEmpty();
  }

  @Test
  void blobCountsItsBytesAndRejectsRangesOutsideTheFile() throws Exception {
    writeFile("data");
    CacheKey key = CacheKey.of("s3://lake", UUID.randomUUID().toString());
    try (Blob blob = getBlob(key, "data").orElseThrow()) {
      byte[] buffer = new byte[100];
      blob.read(10, buffer, 0, 100);
      blob.read(10, buffer, 0, 60);

      assertThat(blob.loadedSize()).isEqualTo(100);
      assertThat(blob.cachedSize()).isEqualTo(60);
      for (long position : new long[] {-1, FILE_BYTES - 99, Long.MAX_VALUE}) {
        assertThatThrownBy(() -> blob.read(position, buffer, 0, 100))
            .isInstanceOf(EOFException.class);
      }
    }
  }

  @Test
  void missingFileFailsAsWithoutCache() {
    assertThatThrownBy(
            () -> countBytesToRead(LOCATION_KEYS, UUID.randomUUID().toString(), new byte[0]))
        .isInstanceOf(FileNotFoundException.class);
  }

  @Test
  void pathRuleExcludesOnlyItsDirectory() throws Exception {
    Path rules = nodeDirectory.resolve("rules.json");
    Files.writeString(rules, "{\"rules\": [{\"path\": \"/tmp\", \"cache\": false}]}");
    properties.put("nearside.rules-file", rules.toString());
    restartManager();
    byte[] excluded = writeFile("tmp/data");
    byte[] included = writeFile("tmp2/data");
    countBytesToRead(VERSION_KEYS, "tmp/data", excluded);
    countBytesToRead(VERSION_KEYS, "tmp2/data", included);

    assertThat(countBytesToRead(VERSION_KEYS, "tmp/data", excluded)).isEqualTo(FILE_BYTES);
    assertThat(countBytesToRead(VERSION_KEYS, "tmp2/data", included)).isEqualTo(1);
  }

  @Test
  void catalogStaysOpenUntilItsLastVersionIsDropped() throws Exception {
    byte[] content = writeFile("data");
    manager.create(CATALOG, Set.of(CAN_EXCEED_HEAP_SIZE));

    manager.drop(CATALOG);
    assertThat(countBytesToRead(VERSION_KEYS, "data", content)).isEqualTo(FILE_BYTES);

    manager.drop(CATALOG);
    assertThat(MBEAN_SERVER.isRegistered(getMBeanName())).isFalse();
    try (TrinoInput input =
        createFileSystem(VERSION_KEYS).newInputFile(toLocation("data")).newInput()) {
      assertThat(input.readFully(0, FILE_BYTES).getBytes()).isEqualTo(content);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "fs.cache.enabled, true",
    "fs.cache.max-sizes, 1kB",
    "fs.cache.ttl, soon",
    "nearside.auto-policy, true",
    "nearside.kms-data-on-disk, false",
    "nearside.namespace, lake",
    "nearside.processes, 2",
    "nearside.rules-file, ''",
    "nearside.state-directory, /dev/null/state",
    "nearside.worker-grace-period, 1m",
    "fs.memory-cache.ttl, 1h"
  })
  void invalidPropertyFailsStartupWithItsName(String name, String value) {
    properties.put(name, value);

    assertThatThrownBy(this::createManager)
        .isInstanceOf(TrinoException.class)
        .hasMessageContaining(name);
  }

  private BlobCacheManager createManager() {
    Plugin plugin = ServiceLoader.load(Plugin.class).findFirst().orElseThrow();
    BlobCacheManagerFactory factory = plugin.getBlobCacheManagerFactories().iterator().next();
    assertThat(factory.getName()).isEqualTo("nearside");
    return factory.create(properties, null);
  }

  private void startManager() throws Exception {
    manager = createManager();
    cache =
        new RecordingCache(
            CATALOG.toString(), manager.create(CATALOG, Set.of(CAN_EXCEED_HEAP_SIZE)));
    waitUntilIdle();
  }

  private void restartManager() throws Exception {
    stopManager();
    startManager();
  }

  /** Writes new random content, always with the same length and modification time. */
  private byte[] writeFile(String path) throws IOException {
    byte[] content = new byte[FILE_BYTES];
    random.nextBytes(content);
    Path file = storageDirectory.resolve(path);
    Files.createDirectories(file.getParent());
    Files.setLastModifiedTime(Files.write(file, content), FileTime.fromMillis(1_000_000));
    return content;
  }

  /** Asserts the file's content, and returns the bytes that the cache has read from its source. */
  private long countBytesToRead(CacheKeyProvider keys, String path, byte[] expected)
      throws Exception {
    long initialBytes = cache.sourceReadBytes;
    try (InputStream stream = createFileSystem(keys).newInputFile(toLocation(path)).newStream()) {
      assertThat(stream.readAllBytes()).isEqualTo(expected);
    }
    waitUntilIdle();
    return cache.sourceReadBytes - initialBytes;
  }

  private Optional<Blob> getBlob(CacheKey key, String path) throws IOException {
    TrinoFileSystem storage = new LocalFileSystem(storageDirectory);
    return cache.get(
        key, new TrinoInputFileBlobSource(storage.newInputFile(toLocation(path), FILE_BYTES)));
  }

  private TrinoFileSystem createFileSystem(CacheKeyProvider keys) {
    return new CacheFileSystem(new LocalFileSystem(storageDirectory), cache, keys);
  }

  private static Location toLocation(String path) {
    return Location.of("local:///" + path);
  }

  private static void waitUntilIdle() throws JMException, InterruptedException {
    while (getMetric("pending_fill_bytes") + getMetric("recovering") > 0) {
      Thread.sleep(5);
    }
  }

  private static long getMetric(String name) throws JMException {
    return (Long) MBEAN_SERVER.getAttribute(getMBeanName(), name);
  }

  private static ObjectName getMBeanName() throws JMException {
    return new ObjectName("nearside:type=Cache,name=" + CATALOG);
  }
}
