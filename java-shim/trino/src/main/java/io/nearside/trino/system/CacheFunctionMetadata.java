package io.nearside.trino.system;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorMetadata;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorViewDefinition;
import io.trino.spi.connector.RelationType;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Adds the views and the storage credentials of {@link CacheFunctions} to the delegate's metadata.
 */
public final class CacheFunctionMetadata extends ClassLoaderSafeConnectorMetadata {
  private static final Optional<String> VIEW_SCHEMA = Optional.of(SqlNames.SYSTEM_SCHEMA);

  private final String catalogName;
  private final Map<SchemaTableName, ReportFunction> reportsByViewName;

  public CacheFunctionMetadata(
      ConnectorMetadata delegate, String catalogName, CacheFunctions functions) {
    super(delegate, CacheFunctionMetadata.class.getClassLoader());
    this.catalogName = catalogName;
    reportsByViewName = functions.getReportsByViewName();
  }

  @Override
  public Optional<ConnectorViewDefinition> getView(
      ConnectorSession session, SchemaTableName viewName) {
    ReportFunction report = reportsByViewName.get(viewName);
    return report == null
        ? super.getView(session, viewName)
        : Optional.of(report.createView(catalogName));
  }

  @Override
  public boolean isView(ConnectorSession session, SchemaTableName viewName) {
    return reportsByViewName.containsKey(viewName) || super.isView(session, viewName);
  }

  @Override
  public List<SchemaTableName> listTables(ConnectorSession session, Optional<String> schemaName) {
    List<SchemaTableName> tableNames = super.listTables(session, schemaName);
    if (!schemaName.equals(VIEW_SCHEMA)) {
      return tableNames;
    }
    return ImmutableList.<SchemaTableName>builder()
        .addAll(tableNames)
        .addAll(reportsByViewName.keySet())
        .build();
  }

  @Override
  public Map<SchemaTableName, RelationType> getRelationTypes(
      ConnectorSession session, Optional<String> schemaName) {
    Map<SchemaTableName, RelationType> relationTypes = super.getRelationTypes(session, schemaName);
    if (!schemaName.equals(VIEW_SCHEMA)) {
      return relationTypes;
    }
    return ImmutableMap.<SchemaTableName, RelationType>builder()
        .putAll(relationTypes)
        .putAll(Maps.transformValues(reportsByViewName, _ -> RelationType.VIEW))
        .buildKeepingLast();
  }

  @Override
  public Optional<ConnectorTableCredentials> getTableCredentials(
      ConnectorSession session, ConnectorTableFunctionHandle function) {
    return switch (function) {
      case ReportFunction.Handle _ -> Optional.empty();
      case PreloadFunction.Handle handle -> getTableCredentials(session, handle.table());
      default -> super.getTableCredentials(session, function);
    };
  }
}
