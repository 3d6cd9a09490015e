package io.nearside.presto.system;

import static com.facebook.presto.common.type.StandardTypes.VARCHAR;
import static com.facebook.presto.hive.metastore.MetastoreUtil.getPartitionNamesWithEmptyVersion;
import static com.facebook.presto.hive.metastore.MetastoreUtil.makePartName;
import static com.facebook.presto.spi.StandardErrorCode.INVALID_PROCEDURE_ARGUMENT;
import static com.facebook.presto.spi.StandardErrorCode.NOT_FOUND;
import static io.nearside.presto.catalog.CatalogCache.toTableKey;
import static java.util.Collections.singletonList;
import static java.util.stream.Collectors.toList;

import com.facebook.presto.hive.HiveTransactionManager;
import com.facebook.presto.hive.metastore.Column;
import com.facebook.presto.hive.metastore.Table;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.TableNotFoundException;
import com.facebook.presto.spi.classloader.ThreadContextClassLoader;
import com.facebook.presto.spi.connector.Connector;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.facebook.presto.spi.procedure.Procedure;
import com.facebook.presto.spi.transaction.IsolationLevel;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.connector.PartitionNames;
import io.nearside.bridge.connector.TableArguments;
import io.nearside.bridge.internals.ProcedureHandles;
import io.nearside.presto.metadata.TransactionMetastore;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The procedure {@code cache_invalidate}, which invalidates a table or partition on all nodes. */
public final class InvalidateProcedure {
  private final Connector connector;
  private final HiveTransactionManager transactionManager;
  private final ConnectorCache<?> connectorCache;

  public InvalidateProcedure(
      Connector connector,
      HiveTransactionManager transactionManager,
      ConnectorCache<?> connectorCache) {
    this.connector = connector;
    this.transactionManager = transactionManager;
    this.connectorCache = connectorCache;
  }

  public Procedure toProcedure() {
    return new Procedure(
        "system",
        "cache_invalidate",
        Arrays.asList(
            new Procedure.Argument("schema_name", VARCHAR),
            new Procedure.Argument("table_name", VARCHAR),
            new Procedure.Argument("partition_name", VARCHAR, false, null)),
        ProcedureHandles.bindMethod(
            this,
            "invalidateCache",
            ConnectorSession.class,
            String.class,
            String.class,
            String.class));
  }

  @SuppressWarnings("try") // The resource is needed only for its scope.
  void invalidateCache(
      ConnectorSession session,
      @Nullable String schemaName,
      @Nullable String tableName,
      @Nullable String partitionName)
      throws IOException {
    TableArguments arguments;
    try {
      arguments = new TableArguments(schemaName, tableName, partitionName);
    } catch (IllegalArgumentException e) {
      throw new PrestoException(INVALID_PROCEDURE_ARGUMENT, e.getMessage());
    }
    SchemaTableName name = new SchemaTableName(arguments.getSchemaName(), arguments.getTableName());
    Optional<String> canonicalPartitionName;
    ConnectorTransactionHandle transaction =
        connector.beginTransaction(IsolationLevel.READ_UNCOMMITTED, true);
    try (ThreadContextClassLoader scope =
        new ThreadContextClassLoader(getClass().getClassLoader())) {
      // A user who may change a table's files may also invalidate them.
      connector
          .getAccessControl()
          .checkCanInsertIntoTable(
              transaction, session.getIdentity(), AccessControlContexts.fromSession(session), name);
      // A misspelled name must fail, or the user would assume that the invalidation took effect.
      TransactionMetastore metastore =
          new TransactionMetastore(transactionManager.get(transaction), session);
      Table table = metastore.getTable(name).orElseThrow(() -> new TableNotFoundException(name));
      canonicalPartitionName =
          arguments.getPartitionValues().map(values -> resolvePartition(metastore, table, values));
    } finally {
      connector.rollback(transaction);
    }
    connectorCache.invalidate(toTableKey(name), canonicalPartitionName);
  }

  /** Returns the canonical name of the partition with {@code values}, which must exist. */
  private static String resolvePartition(
      TransactionMetastore metastore, Table table, Map<String, String> values) {
    SchemaTableName tableName = table.getSchemaTableName();
    List<String> columnNames =
        table.getPartitionColumns().stream().map(Column::getName).collect(toList());
    try {
      PartitionNames.checkColumns(tableName.toString(), values, singletonList(columnNames));
    } catch (IllegalArgumentException e) {
      throw new PrestoException(INVALID_PROCEDURE_ARGUMENT, e.getMessage());
    }
    String partitionName =
        makePartName(
            table.getPartitionColumns(), columnNames.stream().map(values::get).collect(toList()));
    if (metastore
        .getPartitionsByNames(
            tableName, getPartitionNamesWithEmptyVersion(singletonList(partitionName)))
        .values()
        .stream()
        .noneMatch(Optional::isPresent)) {
      throw new PrestoException(
          NOT_FOUND, "Table " + tableName + " has no partition " + partitionName);
    }
    return partitionName;
  }
}
