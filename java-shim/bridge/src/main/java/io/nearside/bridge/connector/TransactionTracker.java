package io.nearside.bridge.connector;

import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.bridge.metadata.TableKey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Tracks the listings and writes of one transaction on the coordinator, and invalidates the cached
 * metadata and data that they make stale. This class is thread-safe.
 *
 * <p>Each {@code invalidate} method takes effect twice: immediately, because a procedure never
 * calls {@link #finishTransaction}, and again at the end, when all files have been moved.
 */
public final class TransactionTracker {
  private final ConnectorCache<?> connectorCache;
  private final MetadataCache metadataCache;
  private final Queue<Runnable> invalidations = new ConcurrentLinkedQueue<>();
  private final Set<String> listedDirectories = ConcurrentHashMap.newKeySet();
  private final Queue<TableKey> insertedTables = new ConcurrentLinkedQueue<>();
  private final Queue<TableKey> pendingDrops = new ConcurrentLinkedQueue<>();
  private volatile boolean mustSaveEpochs;

  public TransactionTracker(ConnectorCache<?> connectorCache) {
    this.connectorCache = connectorCache;
    metadataCache = connectorCache.getMetadataCache();
  }

  /**
   * Records that the transaction used a cached listing, which is invalidated unless the transaction
   * commits. A worker cannot report which file was missing, so any failure may indicate a stale
   * listing.
   */
  public void recordListing(String directory) {
    listedDirectories.add(directory);
  }

  /**
   * Records the start of an insert. The table's metadata is invalidated unless the transaction
   * commits, because another query may list the new files before the rollback deletes them.
   */
  public void recordInsert(TableKey table) {
    insertedTables.add(table);
  }

  public void invalidateTable(TableKey table) {
    invalidateNowAndAtEnd(() -> metadataCache.invalidateTable(table));
  }

  public void invalidatePartition(TableKey table, String partitionName) {
    invalidateNowAndAtEnd(() -> metadataCache.invalidatePartition(table, partitionName));
  }

  public void invalidateDirectory(String directory) {
    invalidateNowAndAtEnd(() -> metadataCache.invalidateDirectory(directory));
  }

  public void invalidateAll() {
    invalidateNowAndAtEnd(metadataCache::invalidateAll);
  }

  /**
   * Drops the cached data of a table or a partition when the transaction ends.
   *
   * @param partitionName an empty string for the whole table
   */
  public void scheduleDataDrop(TableKey table, String partitionName) {
    pendingDrops.add(partitionName.isEmpty() ? table : table.withPartition(partitionName));
  }

  /** Calls {@link ConnectorCache#dropPartition}, and saves the epochs when the transaction ends. */
  public void dropPartition(TableKey table, Optional<String> partitionName) throws IOException {
    scheduleEpochSave();
    invalidations.add(() -> connectorCache.invalidateMetadata(table, partitionName));
    connectorCache.dropPartition(table, partitionName);
  }

  /** Saves the epochs when the transaction ends, for drops that do not go through this object. */
  public void scheduleEpochSave() {
    mustSaveEpochs = true;
  }

  /**
   * Applies the recorded invalidations and drops. It must also be called after a rollback or a
   * failed commit, because a commit can fail partway and a write can leave files behind.
   */
  public void finishTransaction(boolean isCommitted) throws IOException {
    invalidations.forEach(Runnable::run);
    if (!isCommitted) {
      listedDirectories.forEach(metadataCache::invalidateDirectory);
      insertedTables.forEach(metadataCache::invalidateTable);
    }
    connectorCache.getCache().dropTables(new ArrayList<>(pendingDrops));
    if (mustSaveEpochs) {
      connectorCache.getCache().saveEpochs();
    }
  }

  private void invalidateNowAndAtEnd(Runnable invalidation) {
    invalidation.run();
    invalidations.add(invalidation);
  }
}
