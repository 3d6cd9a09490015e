package io.nearside.trino.iceberg;

import io.nearside.trino.scan.ScanColumns;
import io.trino.plugin.iceberg.ColumnIdentity;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;

/**
 * Converts Iceberg's column handles for the scan cache. Keys use field ids, so a renamed column
 * stays cached.
 */
final class IcebergColumns {
  /**
   * Release 0.1.0 stored identity partition values under the keys of the file's columns. This key
   * suffix makes those columns, and the fragments that include them, unreachable.
   */
  private static final String FILE_VALUES_SUFFIX = "file values";

  private IcebergColumns() {}

  /**
   * Returns whether data files store {@code column}. They do not store a metadata column, such as
   * {@code $path}.
   */
  static boolean isStored(IcebergColumnHandle column, Schema schema) {
    return schema.findField(column.getBaseColumnIdentity().getId()) != null;
  }

  /**
   * Returns empty if the scan cache does not support the type of one of {@code handles}.
   *
   * @param mayBeIdentityField takes a field id, and returns whether any manifest entry for the same
   *     file version may have that field as an identity partition field
   */
  static Optional<ScanColumns> toScanColumns(
      List<IcebergColumnHandle> handles, Schema schema, IntPredicate mayBeIdentityField) {
    List<ScanColumns.Column> columns = new ArrayList<>();
    for (IcebergColumnHandle handle : handles) {
      List<String> key = new ArrayList<>(createKey(handle, schema));
      boolean isPrimitiveField =
          isStored(handle, schema) && handle.getColumnIdentity().getChildren().isEmpty();
      if (isPrimitiveField && mayBeIdentityField.test(handle.getId())) {
        key.add(FILE_VALUES_SUFFIX);
      }
      columns.add(new ScanColumns.Column(handle, handle.getType(), key));
    }
    return ScanColumns.of(columns);
  }

  /** A change to the result makes cached columns unreachable. */
  private static List<String> createKey(IcebergColumnHandle column, Schema schema) {
    ColumnIdentity base = column.getBaseColumnIdentity();
    Optional<Types.NestedField> field = Optional.ofNullable(schema.findField(base.getId()));
    return List.of(
        String.valueOf(base.getId()),
        column.getPath().toString(),
        column.getBaseType().getTypeId().getId(),
        // Iceberg's type has details that Trino's type omits, such as a geometry's reference
        // system.
        field.map(nestedField -> nestedField.type().toString()).orElse(""),
        streamFieldIds(base).toList().toString(),
        // The reader returns this default for a file that lacks the column.
        field.map(Types.NestedField::initialDefaultLiteral).map(Object::toString).orElse(""));
  }

  private static Stream<Integer> streamFieldIds(ColumnIdentity column) {
    return Stream.concat(
        Stream.of(column.getId()),
        column.getChildren().stream().flatMap(IcebergColumns::streamFieldIds));
  }
}
