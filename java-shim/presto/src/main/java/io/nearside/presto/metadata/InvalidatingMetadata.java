package io.nearside.presto.metadata;

import static io.nearside.presto.catalog.CatalogCache.toTableKey;

import com.facebook.presto.hive.HiveMetadata;
import com.facebook.presto.hive.HiveTableHandle;
import com.facebook.presto.hive.HiveTableLayoutHandle;
import com.facebook.presto.hive.HiveWritableTableHandle;
import com.facebook.presto.hive.PartitionUpdate;
import com.facebook.presto.spi.ConnectorInsertTableHandle;
import com.facebook.presto.spi.ConnectorNewTableLayout;
import com.facebook.presto.spi.ConnectorOutputTableHandle;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorTableHandle;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.ConnectorTableMetadata;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.connector.ConnectorOutputMetadata;
import com.facebook.presto.spi.connector.classloader.ClassLoaderSafeConnectorMetadata;
import com.facebook.presto.spi.statistics.ComputedStatistics;
import io.airlift.slice.Slice;
import io.nearside.bridge.metadata.TableKey;
import java.util.Collection;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Records the tables that a transaction modifies or removes. A rename counts as a removal, because
 * cache entries retain the table name that they were written with. {@link InvalidatingMetastore}
 * handles dropped partitions.
 */
public final class InvalidatingMetadata extends ClassLoaderSafeConnectorMetadata {
  private final HiveMetadata delegate;
  private final TransactionState transaction;

  public InvalidatingMetadata(
      HiveMetadata delegate, TransactionState transaction, ClassLoader classLoader) {
    super(delegate, classLoader);
    this.delegate = delegate;
    this.transaction = transaction;
  }

  @Override
  public void dropTable(ConnectorSession session, ConnectorTableHandle table) {
    transaction.recordRemoval(getTableName(table));
    super.dropTable(session, table);
  }

  @Override
  public void renameTable(
      ConnectorSession session, ConnectorTableHandle table, SchemaTableName newTableName) {
    transaction.recordRemoval(getTableName(table));
    super.renameTable(session, table, newTableName);
  }

  @Override
  public void dropMaterializedView(ConnectorSession session, SchemaTableName viewName) {
    transaction.recordRemoval(viewName);
    super.dropMaterializedView(session, viewName);
  }

  @Override
  public void renameSchema(ConnectorSession session, String source, String target) {
    listTables(session, Optional.of(source)).forEach(transaction::recordRemoval);
    super.renameSchema(session, source, target);
  }

  @Override
  public void truncateTable(ConnectorSession session, ConnectorTableHandle table) {
    transaction.recordModification(getTableName(table));
    super.truncateTable(session, table);
  }

  @Override
  public OptionalLong metadataDelete(
      ConnectorSession session, ConnectorTableHandle table, ConnectorTableLayoutHandle layout) {
    transaction.recordModification(getTableName(table));
    OptionalLong deletedRowCount = super.metadataDelete(session, table, layout);
    // A delete from an unpartitioned table removes the files without a call to the metastore.
    if (((HiveTableLayoutHandle) layout).getPartitionColumns().isEmpty()) {
      transaction.recordRemoval(getTableName(table));
    }
    return deletedRowCount;
  }

  @Override
  public ConnectorOutputTableHandle beginCreateTable(
      ConnectorSession session,
      ConnectorTableMetadata tableMetadata,
      Optional<ConnectorNewTableLayout> layout) {
    return recordWrite(super.beginCreateTable(session, tableMetadata, layout));
  }

  @Override
  public ConnectorInsertTableHandle beginInsert(
      ConnectorSession session, ConnectorTableHandle table) {
    return recordWrite(super.beginInsert(session, table));
  }

  @Override
  public ConnectorInsertTableHandle beginRefreshMaterializedView(
      ConnectorSession session, ConnectorTableHandle table) {
    return recordWrite(super.beginRefreshMaterializedView(session, table));
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishInsert(
      ConnectorSession session,
      ConnectorInsertTableHandle insertHandle,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    recordOverwrites(session, insertHandle, fragments);
    return super.finishInsert(session, insertHandle, fragments, statistics);
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishRefreshMaterializedView(
      ConnectorSession session,
      ConnectorInsertTableHandle insertHandle,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    recordOverwrites(session, insertHandle, fragments);
    return super.finishRefreshMaterializedView(session, insertHandle, fragments, statistics);
  }

  /** Records the table and the target directory of {@code writeHandle}, and returns the handle. */
  private <T> T recordWrite(T writeHandle) {
    HiveWritableTableHandle table = (HiveWritableTableHandle) writeHandle;
    transaction.recordModification(table.getSchemaTableName());
    transaction
        .getTracker()
        .invalidateDirectory(table.getLocationHandle().getJsonSerializableTargetPath());
    return writeHandle;
  }

  /**
   * Finds overwritten partitions in the write's {@code fragments}. The metastore cannot detect
   * them, because it sees only an altered partition, or no call at all for an overwrite in place.
   */
  private void recordOverwrites(
      ConnectorSession session,
      ConnectorInsertTableHandle insertHandle,
      Collection<Slice> fragments) {
    TableKey table = toTableKey(((HiveWritableTableHandle) insertHandle).getSchemaTableName());
    delegate.getPartitionUpdates(session, fragments).stream()
        .filter(update -> update.getUpdateMode() == PartitionUpdate.UpdateMode.OVERWRITE)
        .map(PartitionUpdate::getName)
        .distinct()
        .forEach(partitionName -> transaction.getTracker().scheduleDataDrop(table, partitionName));
  }

  private static SchemaTableName getTableName(ConnectorTableHandle table) {
    return ((HiveTableHandle) table).getSchemaTableName();
  }
}
