package io.nearside.trino.system;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.nearside.trino.system.TableFunctionArguments.createOptionalArgument;
import static io.nearside.trino.system.TableFunctionArguments.createRequiredArgument;
import static io.nearside.trino.system.TableFunctionArguments.getString;
import static io.nearside.trino.system.TableFunctionArguments.getValue;
import static io.trino.plugin.base.util.Closables.closeAllSuppress;
import static io.trino.spi.StandardErrorCode.COLUMN_NOT_FOUND;
import static io.trino.spi.StandardErrorCode.INVALID_ARGUMENTS;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.VarcharType.VARCHAR;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.nearside.bridge.config.CacheMode;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TablePartition;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.split.SplitAssigner;
import io.trino.spi.TrinoException;
import io.trino.spi.block.Block;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.function.table.AbstractConnectorTableFunction;
import io.trino.spi.function.table.Argument;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.TableFunctionAnalysis;
import io.trino.spi.type.ArrayType;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * {@code cache_preload}: reads a table on the preferred workers of its splits, which cache the
 * data.
 */
public final class PreloadFunction extends AbstractConnectorTableFunction {
  private static final String SCHEMA_NAME = "SCHEMA_NAME";
  private static final String TABLE_NAME = "TABLE_NAME";
  private static final String PARTITION_NAME = "PARTITION_NAME";
  private static final String COLUMNS = "COLUMNS";
  private static final String IF_ADMITTED = "IF_ADMITTED";

  private final TableFormat format;
  private final CatalogCache catalog;

  /**
   * One invocation of the function.
   *
   * @param id unique for each invocation
   * @param columns the columns to load, by name
   */
  public record Handle(
      @JsonProperty("id") String id,
      @JsonProperty("transaction") ConnectorTransactionHandle transaction,
      @JsonProperty("table") ConnectorTableHandle table,
      @JsonProperty("partition") Optional<String> partitionName,
      @JsonProperty("columns") Map<String, ColumnHandle> columns,
      @JsonProperty("tableColumns") int tableColumnCount,
      @JsonProperty("mode") CacheMode cacheMode)
      implements ConnectorTableFunctionHandle {}

  PreloadFunction(TableFormat format, CatalogCache catalog) {
    super(
        SqlNames.SYSTEM_SCHEMA,
        "cache_preload",
        List.of(
            createRequiredArgument(SCHEMA_NAME, VARCHAR),
            createRequiredArgument(TABLE_NAME, VARCHAR),
            createOptionalArgument(PARTITION_NAME, VARCHAR, null),
            createOptionalArgument(COLUMNS, new ArrayType(VARCHAR), null),
            createOptionalArgument(IF_ADMITTED, BOOLEAN, false)),
        PreloadResult.SCHEMA.toReturnType(),
        "Loads a table, a partition or some columns into the cache");
    this.format = format;
    this.catalog = catalog;
  }

  @Override
  public TableFunctionAnalysis analyze(
      ConnectorSession session,
      ConnectorTransactionHandle transaction,
      Map<String, Argument> arguments,
      ConnectorAccessControl accessControl) {
    TableReference reference =
        TableReference.parse(
            getString(arguments, SCHEMA_NAME),
            getString(arguments, TABLE_NAME),
            getString(arguments, PARTITION_NAME));
    SchemaTableName tableName = reference.tableName();
    // Check access to the table first, so that the errors below reveal nothing about a hidden
    // table.
    accessControl.checkCanSelectFromColumns(null, tableName, Optional.empty(), Set.of());
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      ConnectorMetadata metadata = format.getDelegate().getMetadata(session, transaction);
      ConnectorTableHandle table = reference.getTableHandle(metadata, session);
      Map<String, ColumnHandle> tableColumns =
          Maps.filterValues(
              metadata.getColumnHandles(session, table),
              column -> !metadata.getColumnMetadata(session, table, column).isHidden());
      Set<String> requestedNames =
          getValue(arguments, COLUMNS) instanceof Block array
              ? parseColumnNames(array)
              : tableColumns.keySet();
      accessControl.checkCanSelectFromColumns(null, tableName, Optional.empty(), requestedNames);
      for (String name : requestedNames) {
        if (!tableColumns.containsKey(name)) {
          throw new TrinoException(
              COLUMN_NOT_FOUND, "Table %s has no column '%s'".formatted(tableName, name));
        }
      }
      Optional<TablePartition> partition =
          reference
              .partitionValues()
              .map(values -> format.getPartition(transaction, session, table, values));
      return TableFunctionAnalysis.builder()
          .handle(
              new Handle(
                  UUID.randomUUID().toString(),
                  transaction,
                  partition.map(TablePartition::table).orElse(table),
                  partition.map(TablePartition::name),
                  ImmutableMap.copyOf(Maps.filterKeys(tableColumns, requestedNames::contains)),
                  tableColumns.size(),
                  Boolean.TRUE.equals(getValue(arguments, IF_ADMITTED))
                      ? CacheMode.FILL_IF_ADMITTED
                      : CacheMode.FILL))
          .build();
    }
  }

  ConnectorSplitSource createSplitSource(
      ConnectorTransactionHandle transaction, ConnectorSession session, Handle handle) {
    ConnectorSplitSource delegateSource =
        format
            .getDelegate()
            .getSplitManager()
            .getSplits(transaction, session, handle.table(), Set.of(), Constraint.alwaysTrue());
    try {
      return wrapSplitSource(delegateSource, transaction, session, handle);
    } catch (RuntimeException e) {
      closeAllSuppress(e, delegateSource);
      throw e;
    }
  }

  private ConnectorSplitSource wrapSplitSource(
      ConnectorSplitSource delegateSource,
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      Handle handle) {
    SchemaTableName tableName = format.getTableName(handle.table());
    TableScan scan = format.describeScan(transaction, session, handle.table());
    scan.description().setColumns(handle.columns().keySet(), handle.tableColumnCount());
    // The table handle can cover more than the partition, so its size estimate does not apply.
    handle.partitionName().ifPresent(_ -> scan.description().setExpectedSize(0, 0));
    Predicate<ConnectorSplit> splitFilter =
        handle
            .partitionName()
            .map(partitionName -> scan.createPartitionFilter(tableName, partitionName))
            .orElse(_ -> true);
    SplitAssigner assigner = new SplitAssigner(format, catalog, session, scan, handle.cacheMode());
    if (!assigner.isCacheable()) {
      assigner.close();
      throw new TrinoException(
          INVALID_ARGUMENTS,
          "Table %s is never cached: a rule excludes it, or it is read with a customer-provided key"
              .formatted(tableName));
    }
    return new PreloadSplitSource(delegateSource, assigner, format, splitFilter);
  }

  private static Set<String> parseColumnNames(Block array) {
    if (array.getPositionCount() == 0 || array.hasNull()) {
      throw new TrinoException(
          INVALID_ARGUMENTS, "columns must have at least one name, and no null");
    }
    return IntStream.range(0, array.getPositionCount())
        .mapToObj(
            index -> VARCHAR.getSlice(array, index).toStringUtf8().toLowerCase(Locale.ENGLISH))
        .collect(toImmutableSet());
  }
}
