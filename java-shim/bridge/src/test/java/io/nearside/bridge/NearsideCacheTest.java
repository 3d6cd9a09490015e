package io.nearside.bridge;

import static io.nearside.bridge.InMemoryRemoteFile.waitUntilZero;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.protocol.Protocol;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
final class NearsideCacheTest {
  @TempDir Path directory;

  @Test
  void reopenedDirectoryServesEveryRangeFromDisk() throws Exception {
    InMemoryRemoteFile remote = new InMemoryRemoteFile(3_000_000);
    try (NearsideCache cache = NearsideCache.open(createDiskSettings());
        CachedFile file = remote.open(cache)) {
      remote.readThroughCache(file, 0, 3_000_000);
    }
    try (NearsideCache cache = NearsideCache.open(createDiskSettings());
        CachedFile file = remote.open(cache)) {
      waitUntilZero(cache, "recovering");
      for (int length : new int[] {1, 4096, 9000, 70_000, 1_000_000}) {
        assertThat(remote.readThroughCache(file, 4000, length))
            .isEqualTo(remote.getRange(4000, length));
      }
      assertThat(file.getCounters()).containsEntry("disk_read_bytes", 1_083_097L);
    }
  }

  @Test
  void nativeWarningsReachTheJavaLog() throws Exception {
    Path foreignDirectory = Files.createDirectory(directory.resolve("LOCAL"));
    BlockingQueue<LogRecord> records = new LinkedBlockingQueue<>();
    Logger logger = Logger.getLogger("io.nearside");
    logger.setFilter(records::add);
    try {
      NearsideCache.open(createDiskSettings()).close();
      LogRecord record = records.take();
      while (!record.getMessage().contains(foreignDirectory.toString())) {
        record = records.take();
      }
      assertThat(record.getLevel()).isEqualTo(Level.WARNING);
      assertThat(record.getMessage()).startsWith("\"").contains("built-in cache");
      assertThat(foreignDirectory).exists();
    } finally {
      logger.setFilter(null);
    }
  }

  @Test
  void invalidSettingIsAStartupError() {
    assertThatThrownBy(() -> NearsideCache.open(createDiskSettings().setMemoryBytes(1024)))
        .isInstanceOf(StartupException.class)
        .hasMessage("nearside.memory-size is 1kB, but it must be at least 8MB");
  }

  @Test
  void maintenanceReloadsTheRulesFile() throws Exception {
    Path rules = Files.write(directory.resolve("rules.json"), "{}".getBytes(UTF_8));
    try (NearsideCache cache =
        NearsideCache.open(new CacheSettings("test", "").setRulesFile(rules))) {
      Files.write(rules, "{\"rules\": [{\"table\": \"t\", \"cache\": false}]}".getBytes(UTF_8));
      while (!cache.getMetadataCache().isTableExcluded("s", "t")) {
        Thread.sleep(10);
      }
      assertThat(cache.getMetadataCache().isTableExcluded("s", "other")).isFalse();
    }
  }

  @Test
  void secondClassLoaderSharesTheLibrary() throws Exception {
    try (NearsideCache cache = NearsideCache.open(createDiskSettings().setMemoryBytes(24 << 20))) {
      assertNewClassLoaderSharesLibrary(cache);
    }
  }

  @Test
  void classLoadersShareTheLibraryAfterTheTempDirectoryIsCleaned() throws Exception {
    try (NearsideCache cache = NearsideCache.open(createDiskSettings().setMemoryBytes(24 << 20))) {
      Path library = Paths.get(System.getProperty("io.nearside.loaded-library"));
      byte[] contents = Files.readAllBytes(library);

      Files.delete(library);
      assertNewClassLoaderSharesLibrary(cache);
      assertNewClassLoaderSharesLibrary(cache);

      // Simulate another process that extracts the same build.
      Files.write(library, contents);
      assertNewClassLoaderSharesLibrary(cache);
    }
  }

  private static void assertNewClassLoaderSharesLibrary(NearsideCache cache) throws Exception {
    try (URLClassLoader loader = createIsolatedClassLoader()) {
      Class<?> settings = loader.loadClass(CacheSettings.class.getName());
      Method open = loader.loadClass(NearsideCache.class.getName()).getMethod("open", settings);
      Object defaults = settings.getConstructor(String.class, String.class).newInstance("b", "");
      try (AutoCloseable other = (AutoCloseable) open.invoke(null, defaults)) {
        assertThat(other.getClass()).isNotSameAs(cache.getClass());
        Map<?, ?> statistics =
            (Map<?, ?>) other.getClass().getMethod("getStatistics").invoke(other);
        assertThat(statistics.get("memory_max_bytes")).isEqualTo(24L << 20);
      }
    }
  }

  @Test
  void closeStopsEveryThread() throws Exception {
    InMemoryRemoteFile remote = new InMemoryRemoteFile(100);
    try (NearsideCache cache = NearsideCache.open(createDiskSettings());
        CachedFile file = remote.open(cache)) {
      remote.readThroughCache(file, 0, 100);
      assertThat(countNearsideThreads()).isPositive();
    }
    while (countNearsideThreads() > 0) {
      Thread.sleep(10);
    }
  }

  private static long countNearsideThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("nearside-"))
        .count();
  }

  private CacheSettings createDiskSettings() {
    return new CacheSettings("test", "")
        .setDisks(singletonList(directory.toString()), singletonList(32L << 20), emptyList());
  }

  /**
   * Users have one jar. In tests, the classes, the protocol and the library have separate
   * locations.
   */
  private static URLClassLoader createIsolatedClassLoader() throws IOException {
    ClassLoader testLoader = NearsideCache.class.getClassLoader();
    URL classes = NearsideCache.class.getProtectionDomain().getCodeSource().getLocation();
    URL protocol = Protocol.class.getProtectionDomain().getCodeSource().getLocation();
    return new URLClassLoader(new URL[] {classes, protocol}, null) {
      @Override
      public URL getResource(String name) {
        return testLoader.getResource(name);
      }
    };
  }
}
