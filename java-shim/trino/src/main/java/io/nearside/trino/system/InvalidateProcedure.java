package io.nearside.trino.system;

import static io.trino.spi.type.VarcharType.VARCHAR;

import io.nearside.bridge.internals.ProcedureHandles;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableNames;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.transaction.IsolationLevel;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code cache_invalidate}: invalidates the cached data of a table or a partition on every worker.
 */
public record InvalidateProcedure(TableFormat format, CatalogCache catalog) {
  public Procedure createProcedure() {
    return new Procedure(
        SqlNames.SYSTEM_SCHEMA,
        "cache_invalidate",
        List.of(
            new Procedure.Argument("SCHEMA_NAME", VARCHAR),
            new Procedure.Argument("TABLE_NAME", VARCHAR),
            new Procedure.Argument("PARTITION_NAME", VARCHAR, false, null)),
        ProcedureHandles.bindMethod(
            this,
            "invalidateCache",
            ConnectorSession.class,
            ConnectorAccessControl.class,
            String.class,
            String.class,
            String.class));
  }

  void invalidateCache(
      ConnectorSession session,
      ConnectorAccessControl accessControl,
      @Nullable String schemaName,
      @Nullable String tableName,
      @Nullable String partitionName)
      throws IOException {
    TableReference reference = TableReference.parse(schemaName, tableName, partitionName);
    // A user who may change a table's files may also report that they have changed.
    accessControl.checkCanInsertIntoTable(null, reference.tableName(), Optional.empty());
    catalog
        .connectorCache()
        .invalidate(
            TableNames.toTableKey(reference.tableName()), resolvePartitionName(session, reference));
  }

  /**
   * Returns the canonical name of the referenced partition, or empty for a whole table. Throws if
   * the table or the partition does not exist, so that a misspelled name is not reported as a
   * success.
   */
  private Optional<String> resolvePartitionName(
      ConnectorSession session, TableReference reference) {
    Connector delegate = format.getDelegate();
    ConnectorTransactionHandle transaction =
        delegate.beginTransaction(IsolationLevel.READ_UNCOMMITTED, true, true);
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      ConnectorMetadata metadata = delegate.getMetadata(session, transaction);
      if (reference.partitionValues().isEmpty()
          && metadata.getMaterializedView(session, reference.tableName()).isPresent()) {
        return Optional.empty();
      }
      ConnectorTableHandle table = reference.getTableHandle(metadata, session);
      return reference
          .partitionValues()
          .map(values -> format.getPartition(transaction, session, table, values).name());
    } finally {
      delegate.commit(transaction);
    }
  }
}
