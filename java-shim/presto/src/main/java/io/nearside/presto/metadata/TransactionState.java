package io.nearside.presto.metadata;

import static io.nearside.presto.catalog.CatalogCache.toTableKey;

import com.facebook.presto.spi.SchemaTableName;
import io.nearside.bridge.connector.TransactionTracker;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The queries and modified tables of one transaction. This class is thread-safe. */
public final class TransactionState {
  private final TransactionTracker tracker;
  private final Set<SchemaTableName> modifiedTables = ConcurrentHashMap.newKeySet();
  private final Set<String> queryIds = ConcurrentHashMap.newKeySet();

  TransactionState(TransactionTracker tracker) {
    this.tracker = tracker;
  }

  TransactionTracker getTracker() {
    return tracker;
  }

  /** Returns the mutable set of the queries that have started a scan in this transaction. */
  Set<String> getQueryIds() {
    return queryIds;
  }

  boolean isModified(SchemaTableName table) {
    return modifiedTables.contains(table);
  }

  /** Invalidates the metadata of {@code table}, whose listings then bypass the cache. */
  void recordModification(SchemaTableName table) {
    if (modifiedTables.add(table)) {
      tracker.invalidateTable(toTableKey(table));
      // InvalidatingMetastore drops partitions without knowing their transaction.
      tracker.scheduleEpochSave();
    }
  }

  /** Like {@link #recordModification}, and drops the table's data when the transaction ends. */
  void recordRemoval(SchemaTableName table) {
    recordModification(table);
    tracker.scheduleDataDrop(toTableKey(table), "");
  }
}
