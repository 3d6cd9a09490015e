package io.nearside.trino.system;

import static io.trino.spi.StandardErrorCode.INVALID_ARGUMENTS;

import io.nearside.bridge.connector.TableArguments;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.connector.TableNotFoundException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The table, and optionally the partition, that the arguments of a procedure or function specify.
 */
record TableReference(SchemaTableName tableName, Optional<Map<String, String>> partitionValues) {
  static TableReference parse(
      @Nullable String schemaName, @Nullable String tableName, @Nullable String partitionName) {
    try {
      TableArguments arguments = new TableArguments(schemaName, tableName, partitionName);
      return new TableReference(
          new SchemaTableName(arguments.getSchemaName(), arguments.getTableName()),
          arguments.getPartitionValues());
    } catch (IllegalArgumentException e) {
      throw new TrinoException(INVALID_ARGUMENTS, e.getMessage());
    }
  }

  /** Throws {@link TableNotFoundException} if the table does not exist. */
  ConnectorTableHandle getTableHandle(ConnectorMetadata metadata, ConnectorSession session) {
    ConnectorTableHandle handle =
        metadata.getTableHandle(session, tableName, Optional.empty(), Optional.empty());
    if (handle == null) {
      throw new TableNotFoundException(tableName);
    }
    return handle;
  }
}
