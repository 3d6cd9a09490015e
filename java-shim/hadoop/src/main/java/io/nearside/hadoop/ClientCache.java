package io.nearside.hadoop;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheProperties;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.stats.CacheMBean;
import io.nearside.bridge.stats.SystemTableId;
import io.nearside.bridge.stats.SystemTableRequest;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Logger;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * The cache that all file systems with the same settings share until the process exits. It starts
 * on the first read, so that a process that reads nothing locks no cache directory.
 */
final class ClientCache {
  private static final Logger LOG = Logger.getLogger("io.nearside");

  private static final String CACHE_NAME = "hadoop";
  private static final String PROCESSES_PROPERTY = "nearside.processes";

  /** This is small because many clients can share a host or a container not sized for a cache. */
  private static final String DEFAULT_MEMORY_SIZE = "256MB";

  /** Without this wait, a short command would finish before the disks have recovered. */
  private static final long RECOVERY_TIMEOUT_NANOS = SECONDS.toNanos(1);

  /** Without this wait, a short command would exit before its fills have been written. */
  private static final long EXIT_TIMEOUT_NANOS = SECONDS.toNanos(5);

  private static final long DISK_RETRY_INTERVAL_NANOS = SECONDS.toNanos(5);

  private static final Map<Map<String, String>, ClientCache> CACHES_BY_PROPERTIES =
      new ConcurrentHashMap<>();

  private final CacheSettings settings;
  private @Nullable NearsideCache cache;

  /** True if directories are configured but the last attempt to open could lock none of them. */
  private boolean areDisksUnavailable;

  private long lastOpenAttemptNanos;

  private ClientCache(CacheSettings settings) {
    this.settings = settings;
  }

  /** Returns empty if {@code fs.cache.enabled} is false. */
  static Optional<ClientCache> forConfiguration(Configuration configuration) throws IOException {
    Map<String, String> values = configuration.getValByRegex(CacheProperties.NAME_REGEX);
    values.putIfAbsent(CacheProperties.MEMORY_SIZE, DEFAULT_MEMORY_SIZE);
    CacheProperties properties = new CacheProperties(values);
    try {
      if (!properties.isEnabled()) {
        return Optional.empty();
      }
      CacheSettings settings =
          properties
              .createPathSettings(CACHE_NAME)
              .setProcessCount(
                  properties.getValue(PROCESSES_PROPERTY, CacheProperties::parseCount).orElse(1));
      properties.rejectUnusedProperties("Hadoop");
      return Optional.of(
          CACHES_BY_PROPERTIES.computeIfAbsent(values, key -> new ClientCache(settings)));
    } catch (IllegalArgumentException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** Returns the cache. While it has no disks, this periodically tries to replace it. */
  synchronized NearsideCache getOrStart() throws IOException {
    if (cache == null) {
      cache = startCache();
    } else if (areDisksUnavailable
        && System.nanoTime() - lastOpenAttemptNanos >= DISK_RETRY_INTERVAL_NANOS) {
      cache = tryOpenWithDisks().orElse(cache);
    }
    return cache;
  }

  private NearsideCache startCache() throws IOException {
    NearsideCache newCache;
    try {
      newCache = openCache();
    } catch (StartupException e) {
      throw new IOException(e.getMessage(), e);
    }
    if (areDisksUnavailable) {
      LOG.warning(
          String.format(
              "Other processes or users have locked every directory in %s, so this process caches"
                  + " in memory until one is released. Increase %s to allow more processes",
              CacheProperties.DIRECTORIES, PROCESSES_PROPERTY));
    }
    waitUntilZero(newCache, "recovering", RECOVERY_TIMEOUT_NANOS);
    registerMBeanAndShutdownHook(newCache);
    return newCache;
  }

  /**
   * Opens another cache if a directory has become available. The previous cache stays open for the
   * streams that use it, and both share the memory tier's entries.
   */
  private Optional<NearsideCache> tryOpenWithDisks() {
    try {
      NearsideCache newCache = openCache();
      if (!areDisksUnavailable) {
        registerMBeanAndShutdownHook(newCache);
        return Optional.of(newCache);
      }
      newCache.close();
    } catch (StartupException e) {
      LOG.fine(e.getMessage());
    }
    return Optional.empty();
  }

  private NearsideCache openCache() throws StartupException {
    lastOpenAttemptNanos = System.nanoTime();
    NearsideCache newCache = NearsideCache.open(settings);
    areDisksUnavailable =
        settings.hasDisks()
            && newCache
                .getSystemTables()
                .readRows(new SystemTableRequest(SystemTableId.DISKS))
                .isEmpty();
    return newCache;
  }

  @SuppressWarnings("EmptyCatch") // A JVM that is already shutting down accepts no new hook.
  private static void registerMBeanAndShutdownHook(NearsideCache cache) {
    new CacheMBean(CACHE_NAME, cache::getStatistics);
    // The hook does not close the cache, because the client's shutdown hooks may still read.
    Runnable waitForFills = () -> waitUntilZero(cache, "pending_fill_bytes", EXIT_TIMEOUT_NANOS);
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(waitForFills, "nearside-exit"));
    } catch (IllegalStateException shutdownInProgress) {
    }
  }

  /** Waits until the statistic is zero or {@code timeoutNanos} have elapsed. */
  private static void waitUntilZero(NearsideCache cache, String statisticName, long timeoutNanos) {
    long startNanos = System.nanoTime();
    while (cache.getStatistics().getOrDefault(statisticName, 0L) > 0
        && System.nanoTime() - startNanos < timeoutNanos) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(1));
    }
  }
}
