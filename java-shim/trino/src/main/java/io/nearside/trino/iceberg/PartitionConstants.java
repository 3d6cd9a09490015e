package io.nearside.trino.iceberg;

import static io.trino.plugin.iceberg.IcebergUtil.deserializePartitionValue;
import static io.trino.plugin.iceberg.IcebergUtil.getPartitionKeys;
import static io.trino.spi.type.TypeUtils.writeNativeValue;

import io.trino.plugin.hive.TransformConnectorPageSource;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.PartitionData;
import io.trino.spi.predicate.NullableValue;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.jspecify.annotations.Nullable;

/**
 * A split's identity partition values. They come from the manifest, regardless of the file's
 * contents, so they are added above the scan cache and are never cached.
 */
final class PartitionConstants {
  private final Map<Integer, Optional<String>> valuesByFieldId;

  PartitionConstants(PartitionSpec spec, PartitionData partition) {
    valuesByFieldId = getPartitionKeys(partition, spec);
  }

  /** Returns the elements of {@code columns} that are read from the file, in the same order. */
  List<IcebergColumnHandle> getFileColumns(List<IcebergColumnHandle> columns) {
    return columns.stream().filter(column -> !isConstant(column)).toList();
  }

  /**
   * Returns false if {@code predicate} rejects a partition value, and therefore every row of the
   * split.
   */
  boolean matchesPredicate(TupleDomain<IcebergColumnHandle> predicate) {
    return !predicate.isNone()
        && predicate.getDomains().orElseThrow().entrySet().stream()
            .filter(entry -> isConstant(entry.getKey()))
            .allMatch(entry -> entry.getValue().includesNullableValue(getValue(entry.getKey())));
  }

  /** Returns a transformation from pages of {@link #getFileColumns} to pages of {@code columns}. */
  TransformConnectorPageSource.Builder createProjection(List<IcebergColumnHandle> columns) {
    TransformConnectorPageSource.Builder projection = TransformConnectorPageSource.builder();
    int fileChannel = 0;
    for (IcebergColumnHandle column : columns) {
      if (isConstant(column)) {
        projection.constantValue(writeNativeValue(column.getType(), getValue(column)));
      } else {
        projection.column(fileChannel++);
      }
    }
    return projection;
  }

  /** Returns empty if {@code column} is read from the file. */
  Optional<NullableValue> getConstantValue(IcebergColumnHandle column) {
    return isConstant(column)
        ? Optional.of(new NullableValue(column.getType(), getValue(column)))
        : Optional.empty();
  }

  private boolean isConstant(IcebergColumnHandle column) {
    return valuesByFieldId.containsKey(column.getId());
  }

  private @Nullable Object getValue(IcebergColumnHandle column) {
    String serializedValue =
        valuesByFieldId.getOrDefault(column.getId(), Optional.empty()).orElse(null);
    return deserializePartitionValue(column.getType(), serializedValue, column.getName());
  }
}
