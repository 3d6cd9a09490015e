package io.nearside.trino.hive.planning;

import static io.nearside.trino.catalog.TableNames.toTableKey;

import com.google.common.collect.Lists;
import io.nearside.bridge.connector.TransactionTracker;
import io.nearside.bridge.metadata.TableKey;
import io.trino.metastore.HiveColumnStatistics;
import io.trino.metastore.HiveMetastore;
import io.trino.metastore.Partition;
import io.trino.metastore.PartitionStatistics;
import io.trino.metastore.PartitionWithStatistics;
import io.trino.metastore.PrincipalPrivileges;
import io.trino.metastore.StatisticsUpdateMode;
import io.trino.metastore.Table;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * The metastore of one transaction. It may serve tables, partitions and statistics from the cache,
 * and forwards all other lookups, such as privileges and roles.
 *
 * <p>A write that changes files or statistics invalidates the caches, even if it fails, because it
 * may have taken effect. Other writes affect only cached metastore objects, which the notification
 * log invalidates.
 */
final class VersionedCachingMetastore extends ForwardingHiveMetastore {
  private final TransactionState transaction;
  private final TransactionTracker tracker;
  private final Optional<MetastoreObjectCache.View> cache;

  /** {@code cache} is empty if the catalog does not follow the notification log. */
  VersionedCachingMetastore(
      HiveMetastore delegate,
      TransactionState transaction,
      Optional<MetastoreObjectCache.View> cache) {
    super(delegate);
    this.transaction = transaction;
    this.cache = cache;
    tracker = transaction.getTracker();
  }

  @Override
  protected HiveMetastore getDelegateForWrite() {
    transaction.recordWrite();
    return super.getDelegateForWrite();
  }

  @Override
  public Optional<Table> getTable(String databaseName, String tableName) {
    Optional<Table> result =
        findUsableCache(databaseName, tableName)
            .map(view -> view.getTable(new SchemaTableName(databaseName, tableName)))
            .orElseGet(() -> super.getTable(databaseName, tableName));
    result.ifPresent(
        table -> transaction.getTableInfo(table.getSchemaTableName()).recordTable(table));
    return result;
  }

  @Override
  public Optional<List<String>> getPartitionNamesByFilter(
      String databaseName, String tableName, List<String> columnNames, TupleDomain<String> filter) {
    SchemaTableName name = new SchemaTableName(databaseName, tableName);
    Optional<List<String>> result =
        findUsableCache(databaseName, tableName)
            .map(view -> view.getPartitionNames(name, columnNames, filter))
            .orElseGet(() ->
                super.getPartitionNamesByFilter(databaseName, tableName, columnNames, filter));
    result.ifPresent(partitionNames ->
        transaction.getTableInfo(name).recordPartitionCount(partitionNames.size()));
    return result;
  }

  @Override
  public Map<String, Optional<Partition>> getPartitionsByNames(
      Table table, List<String> partitionNames) {
    Map<String, Optional<Partition>> partitions =
        findUsableCache(table.getDatabaseName(), table.getTableName())
            .map(view -> view.getPartitions(table, partitionNames))
            .orElseGet(() -> super.getPartitionsByNames(table, partitionNames));
    transaction.recordPartitions(table.getSchemaTableName(), partitions);
    return partitions;
  }

  @Override
  public Map<String, HiveColumnStatistics> getTableColumnStatistics(
      String databaseName, String tableName, Set<String> columnNames) {
    return findUsableCache(databaseName, tableName)
        .map(view ->
            view.getTableStatistics(new SchemaTableName(databaseName, tableName), columnNames))
        .orElseGet(() -> super.getTableColumnStatistics(databaseName, tableName, columnNames));
  }

  @Override
  public Map<String, Map<String, HiveColumnStatistics>> getPartitionColumnStatistics(
      String databaseName, String tableName, Set<String> partitionNames, Set<String> columnNames) {
    return findUsableCache(databaseName, tableName)
        .map(view ->
            view.getPartitionStatistics(
                new SchemaTableName(databaseName, tableName), partitionNames, columnNames))
        .orElseGet(() ->
            super.getPartitionColumnStatistics(
                databaseName, tableName, partitionNames, columnNames));
  }

  @Override
  public void dropDatabase(String databaseName, boolean deleteData) {
    try {
      super.dropDatabase(databaseName, deleteData);
    } finally {
      tracker.invalidateAll();
    }
  }

  @Override
  public void renameDatabase(String databaseName, String newDatabaseName) {
    try {
      super.renameDatabase(databaseName, newDatabaseName);
    } finally {
      tracker.invalidateAll();
    }
  }

  @Override
  public void createTable(Table table, PrincipalPrivileges privileges) {
    try {
      super.createTable(table, privileges);
    } finally {
      tracker.invalidateTable(toTableKey(table.getSchemaTableName()));
    }
  }

  @Override
  public void dropTable(String databaseName, String tableName, boolean deleteData) {
    try {
      super.dropTable(databaseName, tableName, deleteData);
    } finally {
      tracker.invalidateTable(createTableKey(databaseName, tableName));
    }
  }

  @Override
  public void replaceTable(
      String databaseName,
      String tableName,
      Table newTable,
      PrincipalPrivileges privileges,
      Map<String, String> environmentContext) {
    try {
      super.replaceTable(databaseName, tableName, newTable, privileges, environmentContext);
    } finally {
      tracker.invalidateTable(createTableKey(databaseName, tableName));
    }
  }

  @Override
  public void renameTable(
      String databaseName, String tableName, String newDatabaseName, String newTableName) {
    try {
      super.renameTable(databaseName, tableName, newDatabaseName, newTableName);
    } finally {
      tracker.invalidateTable(createTableKey(databaseName, tableName));
      tracker.invalidateTable(createTableKey(newDatabaseName, newTableName));
    }
  }

  @Override
  public void updateTableStatistics(
      String databaseName,
      String tableName,
      OptionalLong acidWriteId,
      StatisticsUpdateMode mode,
      PartitionStatistics statistics) {
    try {
      super.updateTableStatistics(databaseName, tableName, acidWriteId, mode, statistics);
    } finally {
      tracker.invalidateTable(createTableKey(databaseName, tableName));
    }
  }

  @Override
  public void addPartitions(
      String databaseName, String tableName, List<PartitionWithStatistics> partitions) {
    try {
      super.addPartitions(databaseName, tableName, partitions);
    } finally {
      invalidatePartitions(
          createTableKey(databaseName, tableName),
          Lists.transform(partitions, PartitionWithStatistics::getPartitionName));
    }
  }

  @Override
  public void alterPartition(
      String databaseName, String tableName, PartitionWithStatistics partition) {
    try {
      super.alterPartition(databaseName, tableName, partition);
    } finally {
      tracker.invalidatePartition(
          createTableKey(databaseName, tableName), partition.getPartitionName());
    }
  }

  @Override
  public void updatePartitionStatistics(
      Table table,
      StatisticsUpdateMode mode,
      Map<String, PartitionStatistics> statisticsByPartition) {
    try {
      super.updatePartitionStatistics(table, mode, statisticsByPartition);
    } finally {
      invalidatePartitions(toTableKey(table.getSchemaTableName()), statisticsByPartition.keySet());
    }
  }

  @Override
  public void dropPartition(
      String databaseName, String tableName, List<String> partitionValues, boolean deleteData) {
    try {
      super.dropPartition(databaseName, tableName, partitionValues, deleteData);
    } finally {
      dropCachedPartition(new SchemaTableName(databaseName, tableName), partitionValues);
    }
  }

  private Optional<MetastoreObjectCache.View> findUsableCache(
      String databaseName, String tableName) {
    return cache.filter(
        _ -> transaction.mayUseMetastoreCache(new SchemaTableName(databaseName, tableName)));
  }

  private void invalidatePartitions(TableKey tableKey, Collection<String> partitionNames) {
    partitionNames.forEach(partitionName -> tracker.invalidatePartition(tableKey, partitionName));
  }

  private void dropCachedPartition(SchemaTableName tableName, List<String> partitionValues) {
    try {
      tracker.dropPartition(
          toTableKey(tableName),
          transaction.getTableInfo(tableName).formatPartitionName(partitionValues));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** {@link SchemaTableName} converts the names to lowercase. */
  private static TableKey createTableKey(String databaseName, String tableName) {
    return toTableKey(new SchemaTableName(databaseName, tableName));
  }
}
