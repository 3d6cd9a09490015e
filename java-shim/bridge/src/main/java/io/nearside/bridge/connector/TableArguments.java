package io.nearside.bridge.connector;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The validated {@code schema_name}, {@code table_name} and {@code partition_name} arguments of a
 * procedure or table function.
 */
public final class TableArguments {
  private final String schemaName;
  private final String tableName;
  private final Optional<Map<String, String>> partitionValues;

  /**
   * Checks the syntax of the arguments, without a metastore lookup.
   *
   * @param partitionName null to select the whole table
   * @throws IllegalArgumentException with a message for the SQL user
   */
  public TableArguments(
      @Nullable String schemaName, @Nullable String tableName, @Nullable String partitionName) {
    if (schemaName == null || tableName == null || schemaName.isEmpty() || tableName.isEmpty()) {
      throw new IllegalArgumentException("schema_name and table_name must be given");
    }
    this.schemaName = schemaName.toLowerCase(Locale.ENGLISH);
    this.tableName = tableName.toLowerCase(Locale.ENGLISH);
    partitionValues = Optional.ofNullable(partitionName).map(PartitionNames::parseValues);
  }

  /** Returns the schema name in lowercase. */
  public String getSchemaName() {
    return schemaName;
  }

  /** Returns the table name in lowercase. */
  public String getTableName() {
    return tableName;
  }

  /** Returns the result of {@link PartitionNames#parseValues}, or empty for the whole table. */
  public Optional<Map<String, String>> getPartitionValues() {
    return partitionValues;
  }
}
