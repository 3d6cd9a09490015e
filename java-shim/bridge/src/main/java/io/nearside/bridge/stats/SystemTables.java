package io.nearside.bridge.stats;

import static io.nearside.bridge.jni.NativeCalls.callUnchecked;
import static io.nearside.bridge.jni.NativeCalls.parseMessage;
import static java.util.Collections.unmodifiableList;
import static java.util.Objects.requireNonNull;

import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The columns of a catalog's system tables, and this node's rows in them. */
public final class SystemTables {
  private final long catalogHandle;
  private final Map<Protocol.SystemTable, List<SystemColumn>> columnsByTable =
      new EnumMap<>(Protocol.SystemTable.class);

  /** Internal to the bridge. */
  public SystemTables(long catalogHandle, List<Protocol.SystemTableSchema> schemas) {
    this.catalogHandle = catalogHandle;
    for (Protocol.SystemTableSchema schema : schemas) {
      List<SystemColumn> columns = new ArrayList<>();
      for (Protocol.SystemTableSchema.Column column : schema.getColumnsList()) {
        columns.add(new SystemColumn(column.getName(), ColumnType.fromMessage(column.getType())));
      }
      columnsByTable.put(schema.getTable(), unmodifiableList(columns));
    }
  }

  /** Returns all columns of {@code table} in order, including {@code node_id} if it has one. */
  public List<SystemColumn> getColumns(SystemTableId table) {
    return requireNonNull(columnsByTable.get(table.toMessage()));
  }

  /**
   * Returns this node's rows. Each has one value for each of {@link #getColumns}: null, or an
   * object of the Java type that its {@link ColumnType} names. The advisor's tables can take
   * seconds.
   *
   * @throws IllegalArgumentException if the request's scorer or capacity is invalid
   */
  public List<List<@Nullable Object>> readRows(SystemTableRequest request) {
    byte[] response =
        callUnchecked(() -> NativeStats.readSystemTable(catalogHandle, request.serialize()));
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (Protocol.SystemTableRows.Row row :
        parseMessage(Protocol.SystemTableRows.parser(), response).getRowsList()) {
      List<@Nullable Object> values = new ArrayList<>();
      for (Protocol.Value value : row.getValuesList()) {
        values.add(toJavaValue(value));
      }
      rows.add(values);
    }
    return rows;
  }

  /** Returns the metrics of {@code cache_nodes} and JMX by name, in the order of the columns. */
  public Map<String, Long> getStatistics() {
    byte[] response = callUnchecked(() -> NativeStats.getStatistics(catalogHandle));
    return toMap(parseMessage(Protocol.Counters.parser(), response));
  }

  private static @Nullable Object toJavaValue(Protocol.Value value) {
    switch (value.getKindCase()) {
      case BIGINT_VALUE:
        return value.getBigintValue();
      case VARCHAR_VALUE:
        return value.getVarcharValue();
      case BOOLEAN_VALUE:
        return value.getBooleanValue();
      case DOUBLE_VALUE:
        return value.getDoubleValue();
      case BIGINT_MAP_VALUE:
        return toMap(value.getBigintMapValue());
      case KIND_NOT_SET:
        return null;
    }
    throw new AssertionError("Unknown kind of value: " + value.getKindCase());
  }

  private static Map<String, Long> toMap(Protocol.Counters counters) {
    Map<String, Long> valuesByName = new LinkedHashMap<>();
    counters
        .getCountersList()
        .forEach(counter -> valuesByName.put(counter.getName(), counter.getValue()));
    return valuesByName;
  }
}
