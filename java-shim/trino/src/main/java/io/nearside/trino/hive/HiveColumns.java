package io.nearside.trino.hive;

import static io.trino.plugin.hive.HiveColumnHandle.ColumnType.REGULAR;
import static io.trino.plugin.hive.HiveColumnHandle.isRowIdColumnHandle;
import static io.trino.plugin.hive.util.HiveUtil.getPrefilledColumnValue;

import io.nearside.trino.scan.ScanColumns;
import io.nearside.trino.scan.layout.FileColumn;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveColumnProjectionInfo;
import io.trino.plugin.hive.HivePartitionKey;
import io.trino.plugin.hive.HiveSplit;
import io.trino.spi.predicate.NullableValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Converts Hive's column handles for the scan cache. */
final class HiveColumns {
  private HiveColumns() {}

  /**
   * Returns empty if one of {@code handles} is not stored in the file or has an unsupported type.
   */
  static Optional<ScanColumns> toScanColumns(List<HiveColumnHandle> handles) {
    return handles.stream().allMatch(handle -> handle.getColumnType() == REGULAR)
        ? ScanColumns.of(
            handles.stream()
                .map(handle -> new ScanColumns.Column(handle, handle.getType(), createKey(handle)))
                .toList())
        : Optional.empty();
  }

  /** See {@link HiveFormat#getColumnId}. */
  static String getId(HiveColumnHandle column) {
    List<Integer> fieldIndexes =
        column
            .getHiveColumnProjectionInfo()
            .map(HiveColumnProjectionInfo::getDereferenceIndices)
            .orElse(List.of());
    return fieldIndexes + column.getBaseColumnName();
  }

  /** Returns the value of a partition key or of a hidden column such as {@code $path}. */
  static Optional<NullableValue> getConstantValue(HiveColumnHandle column, HiveSplit split) {
    if (column.getColumnType() == REGULAR || isRowIdColumnHandle(column)) {
      return Optional.empty();
    }
    HivePartitionKey partitionKey =
        split.getPartitionKeys().stream()
            .filter(key -> key.name().equals(column.getName()))
            .findFirst()
            .orElse(null);
    return Optional.of(
        getPrefilledColumnValue(
            column,
            partitionKey,
            split.getPath(),
            split.getTableBucketNumber(),
            split.getEstimatedFileSize(),
            split.getFileModifiedTime(),
            split.getPartitionName()));
  }

  /** {@code usesNames} is true if the reader matches top-level columns by name and not by index. */
  static FileColumn toFileColumn(HiveColumnHandle column, boolean usesNames) {
    List<FileColumn.Field> path = new ArrayList<>();
    path.add(
        usesNames
            ? new FileColumn.ByName(column.getBaseColumnName())
            : new FileColumn.ByIndex(column.getBaseHiveColumnIndex()));
    column.getHiveColumnProjectionInfo().stream()
        .flatMap(projection -> projection.getDereferenceNames().stream())
        .forEach(name -> path.add(new FileColumn.ByName(name)));
    return new FileColumn(path);
  }

  /** A change to the result makes cached columns unreachable. */
  private static List<String> createKey(HiveColumnHandle column) {
    List<String> key = new ArrayList<>();
    key.add(column.getBaseColumnName());
    key.add(String.valueOf(column.getBaseHiveColumnIndex()));
    key.add(column.getBaseHiveType().toString());
    key.add(column.getBaseType().getTypeId().getId());
    column
        .getHiveColumnProjectionInfo()
        .ifPresent(projection -> {
          key.add(projection.getDereferenceIndices().toString());
          key.addAll(projection.getDereferenceNames());
          key.add(projection.getType().getTypeId().getId());
        });
    return key;
  }
}
