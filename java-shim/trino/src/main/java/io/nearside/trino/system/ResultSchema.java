package io.nearside.trino.system;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slices;
import io.nearside.bridge.stats.ColumnType;
import io.nearside.bridge.stats.SystemTableId;
import io.nearside.bridge.stats.SystemTables;
import io.trino.spi.Page;
import io.trino.spi.PageBuilder;
import io.trino.spi.block.MapValueBuilder;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.function.table.Descriptor;
import io.trino.spi.function.table.ReturnTypeSpecification;
import io.trino.spi.type.MapType;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeOperators;
import io.trino.spi.type.TypeUtils;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The columns of a system table or a table function. It converts rows of Java values to pages. */
record ResultSchema(List<ColumnMetadata> columns) {
  private static final MapType BIGINT_MAP = new MapType(VARCHAR, BIGINT, new TypeOperators());

  static ResultSchema of(SystemTables systemTables, SystemTableId tableId) {
    return new ResultSchema(
        systemTables.getColumns(tableId).stream()
            .map(column -> new ColumnMetadata(column.getName(), toTrinoType(column.getType())))
            .toList());
  }

  List<String> getColumnNames() {
    return columns.stream().map(ColumnMetadata::getName).toList();
  }

  ReturnTypeSpecification toReturnType() {
    return new ReturnTypeSpecification.DescribedTable(
        Descriptor.descriptor(getColumnNames(), getColumnTypes()));
  }

  /**
   * Each value in {@code rows} is null or has one of the Java types that {@link ColumnType} lists.
   */
  Page toPage(List<List<@Nullable Object>> rows) {
    List<Type> types = getColumnTypes();
    PageBuilder builder = new PageBuilder(types);
    for (List<@Nullable Object> row : rows) {
      builder.declarePosition();
      for (int channel = 0; channel < types.size(); channel++) {
        TypeUtils.writeNativeValue(
            types.get(channel), builder.getBlockBuilder(channel), toNativeValue(row.get(channel)));
      }
    }
    return builder.build();
  }

  private List<Type> getColumnTypes() {
    return columns.stream().map(ColumnMetadata::getType).toList();
  }

  private static Type toTrinoType(ColumnType type) {
    return switch (type) {
      case BIGINT -> BIGINT;
      case VARCHAR -> VARCHAR;
      case BOOLEAN -> BOOLEAN;
      case DOUBLE -> DOUBLE;
      case BIGINT_MAP -> BIGINT_MAP;
    };
  }

  private static @Nullable Object toNativeValue(@Nullable Object value) {
    return switch (value) {
      case String text -> Slices.utf8Slice(text);
      case Map<?, ?> map ->
          MapValueBuilder.buildMapValue(
              BIGINT_MAP,
              map.size(),
              (keys, values) ->
                  map.forEach((key, count) -> {
                    VARCHAR.writeString(keys, (String) key);
                    BIGINT.writeLong(values, (Long) count);
                  }));
      case null, default -> value;
    };
  }
}
