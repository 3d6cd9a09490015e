package io.nearside.trino.hive.planning;

import static io.nearside.trino.catalog.TableNames.toTableKey;

import io.airlift.json.JsonCodec;
import io.airlift.slice.Slice;
import io.nearside.bridge.connector.TransactionTracker;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.trino.catalog.NearsideSessionProperties;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorMetadata;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.HiveWritableTableHandle;
import io.trino.plugin.hive.PartitionUpdate;
import io.trino.plugin.hive.TransactionalMetadata;
import io.trino.plugin.hive.fs.DirectoryLister;
import io.trino.plugin.hive.metastore.SemiTransactionalHiveMetastore;
import io.trino.spi.connector.BeginTableExecuteResult;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorInsertTableHandle;
import io.trino.spi.connector.ConnectorMergeTableHandle;
import io.trino.spi.connector.ConnectorOutputMetadata;
import io.trino.spi.connector.ConnectorOutputTableHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableExecuteHandle;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTableLayout;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.RetryMode;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.statistics.ComputedStatistics;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Reports a Hive transaction's queries, its changes to files and its outcome to the caches. */
final class InvalidatingHiveMetadata extends ClassLoaderSafeConnectorMetadata
    implements TransactionalMetadata {
  private final TransactionalMetadata delegate;
  private final TransactionState transaction;
  private final TransactionTracker tracker;
  private final JsonCodec<PartitionUpdate> partitionUpdateCodec;

  InvalidatingHiveMetadata(
      TransactionalMetadata delegate,
      TransactionState transaction,
      JsonCodec<PartitionUpdate> partitionUpdateCodec) {
    super(delegate, InvalidatingHiveMetadata.class.getClassLoader());
    this.delegate = delegate;
    this.transaction = transaction;
    this.partitionUpdateCodec = partitionUpdateCodec;
    tracker = transaction.getTracker();
  }

  TransactionTableInfo getTableInfo(SchemaTableName tableName) {
    return transaction.getTableInfo(tableName);
  }

  @Override
  public SemiTransactionalHiveMetastore getMetastore() {
    return delegate.getMetastore();
  }

  @Override
  public DirectoryLister getDirectoryLister() {
    return delegate.getDirectoryLister();
  }

  @Override
  public void commit() {
    boolean isCommitted = false;
    try {
      delegate.commit();
      isCommitted = true;
    } finally {
      finishTransaction(isCommitted);
    }
  }

  @Override
  public void rollback() {
    try {
      delegate.rollback();
    } finally {
      finishTransaction(false);
    }
  }

  @Override
  public void beginQuery(ConnectorSession session) {
    transaction.beginQuery(NearsideSessionProperties.getCacheMode(session));
    super.beginQuery(session);
  }

  @Override
  public ConnectorOutputTableHandle beginCreateTable(
      ConnectorSession session,
      ConnectorTableMetadata tableMetadata,
      Optional<ConnectorTableLayout> layout,
      RetryMode retryMode,
      boolean replace) {
    transaction.recordWrite();
    return super.beginCreateTable(session, tableMetadata, layout, retryMode, replace);
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishCreateTable(
      ConnectorSession session,
      ConnectorOutputTableHandle table,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    recordPartitionUpdates((HiveWritableTableHandle) table, fragments);
    return super.finishCreateTable(session, table, fragments, statistics);
  }

  @Override
  public ConnectorTableHandle beginStatisticsCollection(
      ConnectorSession session, ConnectorTableHandle table) {
    transaction.recordWrite();
    return super.beginStatisticsCollection(session, table);
  }

  @Override
  public ConnectorInsertTableHandle beginInsert(
      ConnectorSession session,
      ConnectorTableHandle table,
      List<ColumnHandle> columns,
      RetryMode retryMode) {
    transaction.recordWrite();
    tracker.recordInsert(getTableKey(table));
    return super.beginInsert(session, table, columns, retryMode);
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishInsert(
      ConnectorSession session,
      ConnectorInsertTableHandle table,
      List<ConnectorTableHandle> sourceTables,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    recordPartitionUpdates((HiveWritableTableHandle) table, fragments);
    return super.finishInsert(session, table, sourceTables, fragments, statistics);
  }

  @Override
  public ConnectorMergeTableHandle beginMerge(
      ConnectorSession session,
      ConnectorTableHandle table,
      Map<Integer, Collection<ColumnHandle>> updateCaseColumns,
      RetryMode retryMode) {
    recordTableWrite(table);
    return super.beginMerge(session, table, updateCaseColumns, retryMode);
  }

  @Override
  public BeginTableExecuteResult<ConnectorTableExecuteHandle, ConnectorTableHandle>
      beginTableExecute(
          ConnectorSession session,
          ConnectorTableExecuteHandle executeHandle,
          ConnectorTableHandle table) {
    recordTableWrite(table);
    return super.beginTableExecute(session, executeHandle, table);
  }

  @Override
  public OptionalLong executeDelete(ConnectorSession session, ConnectorTableHandle table) {
    recordTableWrite(table);
    OptionalLong deletedRowCount = super.executeDelete(session, table);
    scheduleDropIfUnpartitioned((HiveTableHandle) table);
    return deletedRowCount;
  }

  @Override
  public void truncateTable(ConnectorSession session, ConnectorTableHandle table) {
    recordTableWrite(table);
    super.truncateTable(session, table);
    scheduleDropIfUnpartitioned((HiveTableHandle) table);
  }

  private void recordTableWrite(ConnectorTableHandle table) {
    transaction.recordWrite();
    tracker.invalidateTable(getTableKey(table));
  }

  /**
   * For a partitioned table, {@link VersionedCachingMetastore#dropPartition} drops the cached data.
   */
  private void scheduleDropIfUnpartitioned(HiveTableHandle table) {
    if (table.getPartitionColumns().isEmpty()) {
      tracker.scheduleDataDrop(getTableKey(table), "");
    }
  }

  /**
   * An in-place overwrite calls neither the metastore nor the lister, so only the writers'
   * fragments reveal it.
   */
  private void recordPartitionUpdates(HiveWritableTableHandle table, Collection<Slice> fragments) {
    Set<String> directories = new HashSet<>();
    for (Slice fragment : fragments) {
      PartitionUpdate update = partitionUpdateCodec.fromJson(fragment.getBytes());
      String directory = update.getTargetPath().toString();
      if (directories.add(directory)) {
        tracker.invalidateDirectory(directory);
        if (update.getUpdateMode() == PartitionUpdate.UpdateMode.OVERWRITE) {
          tracker.scheduleDataDrop(toTableKey(table.getSchemaTableName()), update.getName());
        }
      }
    }
  }

  private void finishTransaction(boolean isCommitted) {
    try {
      tracker.finishTransaction(isCommitted);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static TableKey getTableKey(ConnectorTableHandle table) {
    return toTableKey(((HiveTableHandle) table).getSchemaTableName());
  }
}
