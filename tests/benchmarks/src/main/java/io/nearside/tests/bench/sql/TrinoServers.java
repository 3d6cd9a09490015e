package io.nearside.tests.bench.sql;

import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.fixtures.CacheManager;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoInstallation;
import io.nearside.tests.fixtures.TrinoNode;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * The Trino clusters of a benchmark, and the catalogs that each has.
 *
 * <p>Trino 483 configures its built-in cache for each catalog, so the primary cluster has every
 * catalog. Later releases have one such cache for each node. The primary cluster then has it with
 * default settings, and a catalog with other cache settings gets an additional cluster.
 */
final class TrinoServers implements AutoCloseable {
  private static final String CACHE_ENABLED = "fs.cache.enabled";
  private static final CacheManager DEFAULT_MANAGER =
      CacheManager.alluxio().withDisk(BenchmarkCluster.DISK_SIZE);

  private final TrinoInstallation installation = TrinoInstallation.get();
  private final Options options;
  private final PrintStream progress;
  private final UnaryOperator<TrinoCluster.Builder> customizer;
  private final Map<CacheManager, TrinoCluster> clustersByManager = new HashMap<>();
  private final Map<Catalog, TrinoCluster> clustersByCatalog = new HashMap<>();
  private final TrinoCluster primary;

  /** Starts the primary cluster. {@code customizer} applies to every cluster. */
  TrinoServers(
      Options options, PrintStream progress, UnaryOperator<TrinoCluster.Builder> customizer) {
    this.options = options;
    this.progress = progress;
    this.customizer = customizer;
    primary = startClusterIfAbsent(DEFAULT_MANAGER);
  }

  /** Returns the cluster that has Nearside's catalogs. */
  TrinoCluster getPrimary() {
    return primary;
  }

  /** Returns the cluster that has {@code catalog}, which has the properties of Trino 483. */
  @CanIgnoreReturnValue
  TrinoCluster createCatalogIfAbsent(Catalog catalog) {
    return clustersByCatalog.computeIfAbsent(catalog, this::createCatalog);
  }

  /** Returns the directory in which the coordinator caches the files of {@code catalog}. */
  Path getCacheDirectory(Catalog catalog) {
    TrinoNode node = createCatalogIfAbsent(catalog).getCoordinator();
    return findCacheManager(catalog)
        .map(node::getCacheDirectory)
        .orElseGet(() -> node.getCacheDirectory(catalog));
  }

  @Override
  public void close() {
    clustersByManager.values().forEach(TrinoCluster::close);
  }

  private TrinoCluster createCatalog(Catalog catalog) {
    Optional<CacheManager> manager = findCacheManager(catalog);
    TrinoCluster cluster = startClusterIfAbsent(manager.orElse(DEFAULT_MANAGER));
    cluster.createCatalog(
        manager.isPresent()
            ? new Catalog(
                catalog.name(),
                catalog.connector(),
                Maps.filterKeys(catalog.properties(), key -> !isManagerProperty(key)))
            : catalog);
    return cluster;
  }

  /** Returns the manager with the cache settings of {@code catalog}, if it reads through one. */
  private Optional<CacheManager> findCacheManager(Catalog catalog) {
    if (!installation.supportsCacheManagers()
        || catalog.isNearside()
        || !Boolean.parseBoolean(catalog.properties().get(CACHE_ENABLED))) {
      return Optional.empty();
    }
    // The catalogs of a manager share its directory.
    return Optional.of(
        new CacheManager(
                DEFAULT_MANAGER.name(),
                Maps.filterKeys(catalog.properties(), TrinoServers::isManagerProperty))
            .withDisk(BenchmarkCluster.DISK_SIZE));
  }

  private static boolean isManagerProperty(String property) {
    return property.startsWith("fs.cache.") && !property.equals(CACHE_ENABLED);
  }

  private TrinoCluster startClusterIfAbsent(CacheManager manager) {
    return clustersByManager.computeIfAbsent(manager, this::startCluster);
  }

  private TrinoCluster startCluster(CacheManager manager) {
    progress.printf(
        "Starting Trino %d%s%n",
        installation.getRelease(),
        manager.equals(DEFAULT_MANAGER) ? "" : " with other settings of its built-in cache");
    Path directory = options.workDirectory().resolve("trino-" + clustersByManager.size());
    TrinoCluster.Builder builder =
        customizer
            .apply(TrinoCluster.builder(directory, options.jitMode()))
            .addPlugins(Plugin.TPCH)
            .enableDynamicCatalogs();
    if (installation.supportsCacheManagers()) {
      builder.addCacheManager(manager);
    }
    try {
      return builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
