package io.nearside.presto.metadata;

import static com.facebook.presto.hive.metastore.MetastoreUtil.makePartName;

import com.facebook.presto.hive.metastore.Column;
import com.facebook.presto.hive.metastore.ExtendedHiveMetastore;
import com.facebook.presto.hive.metastore.MetastoreContext;
import com.facebook.presto.hive.metastore.Table;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.metadata.TableKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;

/**
 * Drops the cached data of every partition that a statement or a procedure drops from the
 * metastore. The epochs are saved once, when the transaction ends or the procedure returns.
 */
public final class InvalidatingMetastore extends ForwardingExtendedHiveMetastore {
  private static final int MAX_CACHED_TABLE_COUNT = 64;

  private final ConnectorCache<?> connectorCache;

  /** Keyed by query id, schema and table, so that all drops of a query share one table lookup. */
  private final Cache<List<String>, List<Column>> partitionColumns =
      CacheBuilder.newBuilder().maximumSize(MAX_CACHED_TABLE_COUNT).build();

  public InvalidatingMetastore(ExtendedHiveMetastore delegate, ConnectorCache<?> connectorCache) {
    super(delegate);
    this.connectorCache = connectorCache;
  }

  @Override
  public void dropPartition(
      MetastoreContext context,
      String schemaName,
      String tableName,
      List<String> partitionValues,
      boolean deleteData) {
    try {
      super.dropPartition(context, schemaName, tableName, partitionValues, deleteData);
    } finally {
      // This also runs after a failure, because the metastore may apply a call that timed out.
      dropCachedData(
          new TableKey(schemaName, tableName),
          findPartitionName(context, schemaName, tableName, partitionValues));
    }
  }

  private void dropCachedData(TableKey table, Optional<String> partitionName) {
    try {
      connectorCache.dropPartition(table, partitionName);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns empty if the table lookup fails, because that must not fail the statement. */
  private Optional<String> findPartitionName(
      MetastoreContext context, String schemaName, String tableName, List<String> partitionValues) {
    try {
      List<Column> columns =
          partitionColumns.get(
              Arrays.asList(context.getQueryId(), schemaName, tableName),
              () ->
                  getTable(context, schemaName, tableName)
                      .map(Table::getPartitionColumns)
                      .orElse(Collections.emptyList()));
      return Optional.of(makePartName(columns, partitionValues));
    } catch (ExecutionException | RuntimeException e) {
      return Optional.empty();
    }
  }
}
