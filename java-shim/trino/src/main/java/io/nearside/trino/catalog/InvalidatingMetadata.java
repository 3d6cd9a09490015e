package io.nearside.trino.catalog;

import io.nearside.bridge.NearsideCache;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorMetadata;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.SchemaTableName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;

/**
 * Drops a table's cached data when the table is dropped or renamed. A rename must drop the data
 * because entries retain the name under which they were filled, so a later drop would not find
 * them.
 */
public final class InvalidatingMetadata extends ClassLoaderSafeConnectorMetadata {
  private final TableFormat format;
  private final NearsideCache cache;

  public InvalidatingMetadata(ConnectorMetadata delegate, TableFormat format, NearsideCache cache) {
    super(delegate, InvalidatingMetadata.class.getClassLoader());
    this.format = format;
    this.cache = cache;
  }

  @Override
  public void dropTable(ConnectorSession session, ConnectorTableHandle table) {
    SchemaTableName tableName = format.getTableName(table);
    super.dropTable(session, table);
    dropCachedData(List.of(tableName));
  }

  @Override
  public void renameTable(
      ConnectorSession session, ConnectorTableHandle table, SchemaTableName newName) {
    SchemaTableName oldName = format.getTableName(table);
    super.renameTable(session, table, newName);
    dropCachedData(List.of(oldName));
  }

  @Override
  public void dropMaterializedView(ConnectorSession session, SchemaTableName viewName) {
    super.dropMaterializedView(session, viewName);
    dropCachedData(List.of(viewName));
  }

  @Override
  public void renameMaterializedView(
      ConnectorSession session, SchemaTableName oldName, SchemaTableName newName) {
    super.renameMaterializedView(session, oldName, newName);
    dropCachedData(List.of(oldName));
  }

  @Override
  public void dropSchema(ConnectorSession session, String schemaName, boolean cascade) {
    List<SchemaTableName> tableNames = listTables(session, Optional.of(schemaName));
    super.dropSchema(session, schemaName, cascade);
    dropCachedData(tableNames);
  }

  @Override
  public void renameSchema(ConnectorSession session, String oldName, String newName) {
    List<SchemaTableName> tableNames = listTables(session, Optional.of(oldName));
    super.renameSchema(session, oldName, newName);
    dropCachedData(tableNames);
  }

  private void dropCachedData(List<SchemaTableName> tableNames) {
    if (tableNames.isEmpty()) {
      return;
    }
    try {
      cache.dropTables(tableNames.stream().map(TableNames::toTableKey).toList());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
