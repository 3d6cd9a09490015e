package io.nearside.bridge.connector;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.bridge.split.Worker;
import io.nearside.bridge.stats.CacheMBean;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Owns the cache, the split placer and the MBean of one catalog on this node.
 *
 * @param <A> the engine's address type
 */
public final class ConnectorCache<A> implements AutoCloseable {
  private final String catalogName;
  private final NearsideCache cache;
  private final SplitPlacer<A> splitPlacer;
  private volatile @Nullable CacheMBean mbean;

  /**
   * Opens the cache.
   *
   * @param settings must include the local node
   * @param workerSupplier lists the nodes that can run splits; only the coordinator calls it
   */
  public ConnectorCache(
      String catalogName, CacheSettings settings, Supplier<List<Worker<A>>> workerSupplier)
      throws StartupException {
    this.catalogName = catalogName;
    cache = NearsideCache.open(settings);
    try {
      splitPlacer = cache.createSplitPlacer(workerSupplier);
    } catch (RuntimeException | Error e) {
      cache.close();
      throw e;
    }
  }

  /**
   * Publishes the statistics in JMX, and replaces the MBean of any earlier catalog with this name.
   * Call it as the last step of start-up, so that a failed start-up leaves that MBean registered.
   */
  public void registerMBean() {
    mbean = new CacheMBean(catalogName, cache::getStatistics);
  }

  public NearsideCache getCache() {
    return cache;
  }

  public MetadataCache getMetadataCache() {
    return cache.getMetadataCache();
  }

  public SplitPlacer<A> getSplitPlacer() {
    return splitPlacer;
  }

  /**
   * Implements {@code cache_invalidate}: invalidates the metadata and, on all workers, the data of
   * a table or a partition. The invalidation is durable when this method returns.
   *
   * @param partitionName the partition's canonical name, or empty for the whole table
   */
  public void invalidate(TableKey table, Optional<String> partitionName) throws IOException {
    invalidateMetadata(table, partitionName);
    cache.invalidateTable(partitionName.map(table::withPartition).orElse(table));
  }

  /**
   * Invalidates the metadata and drops the data of a partition that was dropped from the metastore.
   * This does no I/O, so that a statement that drops many partitions saves the epochs only once.
   * The drop is durable after {@link NearsideCache#saveEpochs}.
   *
   * @param partitionName empty if the name is unknown, in which case the whole table is dropped
   */
  public void dropPartition(TableKey table, Optional<String> partitionName) throws IOException {
    invalidateMetadata(table, partitionName);
    cache.dropTableUnsaved(partitionName.map(table::withPartition).orElse(table));
  }

  @Override
  public void close() {
    CacheMBean registeredMBean = mbean;
    if (registeredMBean != null) {
      registeredMBean.close();
    }
    cache.close();
  }

  void invalidateMetadata(TableKey table, Optional<String> partitionName) {
    if (partitionName.isPresent()) {
      getMetadataCache().invalidatePartition(table, partitionName.get());
    } else {
      getMetadataCache().invalidateTable(table);
    }
  }
}
