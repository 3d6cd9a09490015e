package io.nearside.trino.catalog;

import static io.trino.spi.StandardErrorCode.INVALID_ARGUMENTS;

import io.nearside.bridge.connector.PartitionNames;
import io.nearside.bridge.metadata.TableKey;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.SchemaTableName;
import java.util.List;
import java.util.Map;

/** Converts and validates the names of tables and partitions. */
public final class TableNames {
  private TableNames() {}

  public static TableKey toTableKey(SchemaTableName tableName) {
    return new TableKey(tableName.getSchemaName(), tableName.getTableName());
  }

  /** Calls {@link PartitionNames#checkColumns}, and reports a mismatch as a user error. */
  public static void checkPartitionColumns(
      SchemaTableName tableName,
      Map<String, String> partitionValues,
      List<List<String>> partitionSpecs) {
    try {
      PartitionNames.checkColumns(tableName.toString(), partitionValues, partitionSpecs);
    } catch (IllegalArgumentException e) {
      throw new TrinoException(INVALID_ARGUMENTS, e.getMessage());
    }
  }
}
