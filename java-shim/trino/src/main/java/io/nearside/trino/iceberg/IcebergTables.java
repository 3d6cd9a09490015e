package io.nearside.trino.iceberg;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.airlift.concurrent.MoreFutures.getFutureValue;
import static io.trino.plugin.iceberg.IcebergTableName.isMaterializedViewStorage;
import static io.trino.plugin.iceberg.IcebergTableName.tableNameFrom;
import static io.trino.spi.StandardErrorCode.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Longs;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.trino.catalog.TableNames;
import io.nearside.trino.catalog.TablePartition;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.internals.IcebergInternals;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.IcebergTableHandle;
import io.trino.plugin.iceberg.IcebergTablePartitioning;
import io.trino.plugin.iceberg.IcebergTransactionManager;
import io.trino.spi.TrinoException;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.DynamicFilterSnapshot;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.type.TypeManager;
import java.net.URLEncoder;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;

/** Looks up the details of Iceberg tables and partitions on the coordinator. */
final class IcebergTables {
  private static final int SPLIT_BATCH_SIZE = 1000;

  private final IcebergInternals internals = new IcebergInternals();
  private final IcebergTransactionManager transactionManager;
  private final ConnectorSplitManager splitManager;
  private final TypeManager typeManager;

  IcebergTables(
      IcebergTransactionManager transactionManager,
      ConnectorSplitManager splitManager,
      TypeManager typeManager) {
    this.transactionManager = transactionManager;
    this.splitManager = splitManager;
    this.typeManager = typeManager;
  }

  /** The storage table of a materialized view is cached under the name of the view. */
  static SchemaTableName getTableName(IcebergTableHandle table) {
    String name = table.getTableName();
    return new SchemaTableName(
        table.getSchemaName(), isMaterializedViewStorage(name) ? tableNameFrom(name) : name);
  }

  TableScan describeScan(
      ConnectorTransactionHandle transaction, ConnectorSession session, IcebergTableHandle table) {
    Optional<TableMetadata> metadata =
        table.getSnapshotId().isEmpty()
            ? Optional.empty()
            : Optional.of(getTableMetadata(transaction, session, table));
    IcebergPartitions partitions = new IcebergPartitions(table, typeManager);
    SchemaTableName tableName = getTableName(table);
    // The snapshot's size is an estimate only for a scan without a predicate.
    long totalBytes =
        metadata
            .filter(
                _ -> table.getEnforcedPredicate().isAll() && table.getUnenforcedPredicate().isAll())
            .map(tableMetadata -> tableMetadata.snapshot(table.getSnapshotId().orElseThrow()))
            .map(snapshot -> snapshot.summary())
            .map(summary -> Longs.tryParse(summary.getOrDefault("total-files-size", "")))
            .orElse(0L);
    Set<String> projectedNames =
        table.getProjectedColumns().stream()
            .map(column -> column.getBaseColumnIdentity().getName())
            .collect(toImmutableSet());
    Set<String> allNames =
        partitions.getSchema().columns().stream()
            .map(column -> column.name())
            .collect(toImmutableSet());
    // If a scan reads all columns, no projection is pushed down and the handle lists none.
    Set<String> columnNames = projectedNames.isEmpty() ? allNames : projectedNames;
    ScanDescription description =
        new ScanDescription(
                tableName.getSchemaName(),
                tableName.getTableName(),
                metadata.map(TableMetadata::properties).orElse(Map.of()))
            .setExpectedSize(totalBytes, 0)
            .setColumns(columnNames, allNames.size());
    // Version 1 of the Iceberg format does not require a UUID.
    String tableIdentity = metadata.map(TableMetadata::uuid).orElseGet(table::getTableLocation);
    return new TableScan(
        description,
        tableIdentity,
        table.getTablePartitioning().filter(IcebergTablePartitioning::active).isPresent(),
        split -> partitions.getPartitionName((IcebergSplit) split),
        PartitionTags.NONE);
  }

  /** A partition exists if the current snapshot has a file in it. */
  TablePartition getPartition(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      IcebergTableHandle table,
      Map<String, String> partitionValues) {
    SchemaTableName tableName = getTableName(table);
    List<List<String>> partitionSpecs =
        getTableMetadata(transaction, session, table).specs().stream()
            .map(spec ->
                spec.fields().stream()
                    .map(field -> field.name().toLowerCase(Locale.ENGLISH))
                    .toList())
            .toList();
    TableNames.checkPartitionColumns(tableName, partitionValues, partitionSpecs);
    String partitionName =
        partitionValues.entrySet().stream()
            .map(entry ->
                URLEncoder.encode(entry.getKey(), UTF_8)
                    + "="
                    + URLEncoder.encode(entry.getValue(), UTF_8))
            .collect(joining("/"));
    Predicate<ConnectorSplit> filter =
        describeScan(transaction, session, table).createPartitionFilter(tableName, partitionName);
    if (!hasMatchingSplit(transaction, session, table, filter)) {
      throw new TrinoException(
          NOT_FOUND,
          "Table %s has no partition '%s'. Use a value of the table's $partition column"
              .formatted(tableName, partitionName));
    }
    return new TablePartition(partitionName, table);
  }

  /** Reads the table's manifests until a split matches {@code filter}. */
  private boolean hasMatchingSplit(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      IcebergTableHandle table,
      Predicate<ConnectorSplit> filter) {
    try (ConnectorSplitSource splits =
        splitManager.getSplits(transaction, session, table, Set.of(), Constraint.alwaysTrue())) {
      while (!splits.isFinished()) {
        if (getFutureValue(splits.getNextBatch(SPLIT_BATCH_SIZE, DynamicFilterSnapshot.EMPTY))
            .stream()
            .anyMatch(filter)) {
          return true;
        }
      }
      return false;
    }
  }

  private TableMetadata getTableMetadata(
      ConnectorTransactionHandle transaction, ConnectorSession session, IcebergTableHandle table) {
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      return internals.getTableMetadata(
          transactionManager.get(transaction, session.getIdentity()),
          session,
          table.getSchemaTableName());
    }
  }
}
