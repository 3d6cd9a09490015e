package io.nearside.trino.hive;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.trino.plugin.hive.HiveColumnHandle.ColumnType.REGULAR;
import static io.trino.spi.StandardErrorCode.NOT_FOUND;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.trino.catalog.TableNames;
import io.nearside.trino.catalog.TablePartition;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.hive.planning.NearsideMetadataFactory;
import io.nearside.trino.hive.planning.TransactionTableInfo;
import io.trino.metastore.HivePartition;
import io.trino.metastore.Partition;
import io.trino.metastore.Partitions;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HivePartitionManager;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.HiveTransactionManager;
import io.trino.plugin.hive.TransactionalMetadata;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.ConstraintApplicationResult;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Looks up the details of Hive tables and partitions on the coordinator. */
record HiveTables(HiveTransactionManager transactionManager) {
  TableScan describeScan(
      ConnectorTransactionHandle transaction, ConnectorSession session, HiveTableHandle table) {
    TransactionTableInfo tableInfo =
        NearsideMetadataFactory.getTableInfo(
            transactionManager.get(transaction, session.getIdentity()), table.getSchemaTableName());
    long partitionCount =
        table
            .getPartitions()
            .map(List::size)
            .or(() -> table.getPartitionNames().map(List::size))
            .orElseGet(tableInfo::getPartitionCount);
    // For a partitioned table, totalSize covers all partitions, and is often not maintained.
    Long totalBytes =
        table.getPartitionColumns().isEmpty()
            ? Longs.tryParse(tableInfo.getParameters().getOrDefault("totalSize", ""))
            : null;
    Set<String> columnNames =
        table.getProjectedColumns().stream()
            .filter(column -> column.getColumnType() == REGULAR)
            .map(HiveColumnHandle::getBaseColumnName)
            .collect(toImmutableSet());
    ScanDescription description =
        new ScanDescription(table.getSchemaName(), table.getTableName(), tableInfo.getParameters())
            .setExpectedSize(totalBytes == null ? 0 : Math.max(0, totalBytes), partitionCount)
            .setColumns(columnNames, table.getDataColumns().size());
    // A Hive file's version includes its modification time, so the table needs no identity.
    return new TableScan(
        description,
        "",
        table.getTablePartitioning().isPresent(),
        split -> getPartitionName((HiveSplit) split),
        tableInfo::getCacheTag);
  }

  TablePartition getPartition(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      HiveTableHandle table,
      Map<String, String> partitionValues) {
    SchemaTableName tableName = table.getSchemaTableName();
    List<String> columnNames =
        Lists.transform(table.getPartitionColumns(), HiveColumnHandle::getName);
    TableNames.checkPartitionColumns(tableName, partitionValues, List.of(columnNames));
    String partitionName =
        Partitions.makePartName(
            columnNames, columnNames.stream().map(partitionValues::get).toList());
    TransactionalMetadata metadata = transactionManager.get(transaction, session.getIdentity());
    Map<String, Optional<Partition>> partitions =
        metadata
            .getMetastore()
            .getPartitionsByNames(
                table.getSchemaName(), table.getTableName(), List.of(partitionName));
    if (partitions.values().stream().allMatch(Optional::isEmpty)) {
      throw new TrinoException(
          NOT_FOUND, "Table %s has no partition '%s'".formatted(tableName, partitionName));
    }
    HivePartition partition =
        HivePartitionManager.parsePartition(tableName, partitionName, table.getPartitionColumns());
    Constraint constraint = new Constraint(TupleDomain.fromFixedValues(partition.getKeys()));
    return new TablePartition(
        partitionName,
        metadata
            .applyFilter(session, table, constraint)
            .map(ConstraintApplicationResult::getHandle)
            .orElse(table));
  }

  /** Returns an empty string for an unpartitioned table. */
  static String getPartitionName(HiveSplit split) {
    return split.getPartitionKeys().isEmpty() ? "" : split.getPartitionName();
  }
}
