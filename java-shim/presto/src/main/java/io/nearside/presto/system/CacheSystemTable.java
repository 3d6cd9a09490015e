package io.nearside.presto.system;

import static com.facebook.presto.common.type.BigintType.BIGINT;
import static com.facebook.presto.common.type.BooleanType.BOOLEAN;
import static com.facebook.presto.common.type.DoubleType.DOUBLE;
import static com.facebook.presto.common.type.TypeSignature.parseTypeSignature;
import static com.facebook.presto.common.type.VarcharType.VARCHAR;
import static java.util.Collections.singletonList;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import com.facebook.presto.common.block.BlockBuilder;
import com.facebook.presto.common.predicate.TupleDomain;
import com.facebook.presto.common.type.Type;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.spi.ColumnMetadata;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorTableMetadata;
import com.facebook.presto.spi.InMemoryRecordSet;
import com.facebook.presto.spi.Node;
import com.facebook.presto.spi.RecordCursor;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.SystemTable;
import com.facebook.presto.spi.connector.ConnectorAccessControl;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.google.common.collect.ImmutableSet;
import io.nearside.bridge.stats.ColumnType;
import io.nearside.bridge.stats.SystemColumn;
import io.nearside.bridge.stats.SystemTableId;
import io.nearside.bridge.stats.SystemTableRequest;
import io.nearside.bridge.stats.SystemTables;
import io.nearside.presto.catalog.CatalogCache;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A table in the {@code system} schema, to which every node contributes its local rows. */
public final class CacheSystemTable implements SystemTable {
  private static final String SCHEMA_NAME = "system";

  static final SchemaTableName CACHE_TABLES = new SchemaTableName(SCHEMA_NAME, "cache_tables");

  private interface RowSource {
    List<List<@Nullable Object>> readRows(
        ConnectorTransactionHandle transaction, ConnectorSession session);
  }

  private final Type bigintMapType;
  private final ConnectorTableMetadata metadata;
  private final RowSource rowSource;

  private CacheSystemTable(
      String tableName, List<SystemColumn> columns, TypeManager typeManager, RowSource rowSource) {
    this.rowSource = rowSource;
    bigintMapType = typeManager.getType(parseTypeSignature("map(varchar,bigint)"));
    metadata =
        new ConnectorTableMetadata(
            new SchemaTableName(SCHEMA_NAME, tableName),
            columns.stream()
                .map(column -> new ColumnMetadata(column.getName(), toPrestoType(column.getType())))
                .collect(toList()));
  }

  /** Creates {@code cache_nodes}, {@code cache_disks} and {@code cache_tables}. */
  public static Set<SystemTable> createTables(
      CatalogCache catalog, TypeManager typeManager, ConnectorAccessControl accessControl) {
    SystemTables tables = catalog.getConnectorCache().getCache().getSystemTables();
    return ImmutableSet.of(
        new CacheSystemTable(
            "cache_nodes",
            tables.getColumns(SystemTableId.NODES),
            typeManager,
            (transaction, session) -> tables.readRows(createNodesRequest(catalog))),
        new CacheSystemTable(
            "cache_disks",
            tables.getColumns(SystemTableId.DISKS),
            typeManager,
            (transaction, session) -> tables.readRows(new SystemTableRequest(SystemTableId.DISKS))),
        new CacheSystemTable(
            CACHE_TABLES.getTableName(),
            tables.getColumns(SystemTableId.TABLES),
            typeManager,
            (transaction, session) ->
                readVisibleTables(tables, accessControl, transaction, session)));
  }

  @Override
  public Distribution getDistribution() {
    return Distribution.ALL_NODES;
  }

  @Override
  public ConnectorTableMetadata getTableMetadata() {
    return metadata;
  }

  @Override
  public RecordCursor cursor(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      TupleDomain<Integer> constraint) {
    List<List<@Nullable Object>> records = new ArrayList<>();
    for (List<@Nullable Object> row : rowSource.readRows(transaction, session)) {
      List<@Nullable Object> record = new ArrayList<>(row);
      record.replaceAll(value -> value instanceof Map ? toMapBlock((Map<?, ?>) value) : value);
      records.add(record);
    }
    List<Type> types =
        metadata.getColumns().stream().map(ColumnMetadata::getType).collect(toList());
    return new InMemoryRecordSet(types, records).cursor();
  }

  /** A worker does not know the other workers, so only the coordinator reports a ring share. */
  private static SystemTableRequest createNodesRequest(CatalogCache catalog) {
    SystemTableRequest request = new SystemTableRequest(SystemTableId.NODES);
    Node node = catalog.getCurrentNode();
    if (node.isCoordinator()) {
      List<String> nodeIds = singletonList(node.getNodeIdentifier());
      request.setRingShare(
          catalog.getConnectorCache().getSplitPlacer().getRingShares(nodeIds).get(0));
    }
    return request;
  }

  /** Returns the rows of {@code cache_tables} that the catalog's access control shows the user. */
  private static List<List<@Nullable Object>> readVisibleTables(
      SystemTables tables,
      ConnectorAccessControl accessControl,
      ConnectorTransactionHandle transaction,
      ConnectorSession session) {
    List<String> columnNames =
        tables.getColumns(SystemTableId.TABLES).stream()
            .map(SystemColumn::getName)
            .collect(toList());
    int schemaIndex = columnNames.indexOf("schema_name");
    int tableIndex = columnNames.indexOf("table_name");
    Function<List<@Nullable Object>, SchemaTableName> toTableName =
        row -> new SchemaTableName((String) row.get(schemaIndex), (String) row.get(tableIndex));

    List<List<@Nullable Object>> rows =
        tables.readRows(new SystemTableRequest(SystemTableId.TABLES));
    Set<SchemaTableName> visibleTables =
        accessControl.filterTables(
            transaction,
            session.getIdentity(),
            AccessControlContexts.fromSession(session),
            rows.stream().map(toTableName).collect(toSet()));
    return rows.stream()
        .filter(row -> visibleTables.contains(toTableName.apply(row)))
        .collect(toList());
  }

  private Type toPrestoType(ColumnType type) {
    switch (type) {
      case BIGINT:
        return BIGINT;
      case VARCHAR:
        return VARCHAR;
      case BOOLEAN:
        return BOOLEAN;
      case DOUBLE:
        return DOUBLE;
      case BIGINT_MAP:
        return bigintMapType;
    }
    throw new AssertionError("Unknown column type: " + type);
  }

  private Object toMapBlock(Map<?, ?> map) {
    BlockBuilder mapBuilder = bigintMapType.createBlockBuilder(null, 1);
    BlockBuilder entryBuilder = mapBuilder.beginBlockEntry();
    map.forEach((key, value) -> {
      VARCHAR.writeString(entryBuilder, (String) key);
      BIGINT.writeLong(entryBuilder, (Long) value);
    });
    return bigintMapType.getObject(mapBuilder.closeEntry().build(), 0);
  }
}
