package io.nearside.trino.system;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.split.FunctionSplitSourceFactory;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.function.table.ConnectorTableFunction;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.TableFunctionProcessorProvider;
import io.trino.spi.function.table.TableFunctionSplitProcessor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The table functions that Nearside adds to one catalog. */
public final class CacheFunctions implements FunctionSplitSourceFactory {
  private final Map<SchemaTableName, ReportFunction> reportsByViewName;
  private final PreloadFunction preloadFunction;
  private final PreloadProcessors preloadProcessors;

  public CacheFunctions(TableFormat format, CatalogCache catalog, ConnectorContext context) {
    reportsByViewName =
        Maps.uniqueIndex(
            Lists.transform(
                ReportDefinition.ALL,
                definition ->
                    new ReportFunction(
                        definition, format, catalog.getCache().getSystemTables(), context)),
            ReportFunction::getViewName);
    preloadFunction = new PreloadFunction(format, catalog);
    preloadProcessors = new PreloadProcessors(context.getCurrentNode().getNodeIdentifier());
  }

  public Set<ConnectorTableFunction> getTableFunctions() {
    return ImmutableSet.<ConnectorTableFunction>builder()
        .addAll(reportsByViewName.values())
        .add(preloadFunction)
        .build();
  }

  @Override
  public Optional<ConnectorSplitSource> createSplitSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableFunctionHandle function) {
    return switch (function) {
      case ReportFunction.Handle handle -> Optional.of(getReport(handle).createSplitSource());
      case PreloadFunction.Handle handle ->
          Optional.of(preloadFunction.createSplitSource(transaction, session, handle));
      default -> Optional.empty();
    };
  }

  Map<SchemaTableName, ReportFunction> getReportsByViewName() {
    return reportsByViewName;
  }

  static boolean isCacheFunction(ConnectorTableFunctionHandle function) {
    return function instanceof ReportFunction.Handle || function instanceof PreloadFunction.Handle;
  }

  /** {@code pageSourceProvider} reads the splits of a preload through the cache. */
  TableFunctionProcessorProvider createProcessorProvider(
      ConnectorPageSourceProvider pageSourceProvider) {
    return new TableFunctionProcessorProvider() {
      @Override
      public TableFunctionSplitProcessor getSplitProcessor(
          ConnectorSession session,
          ConnectorTableFunctionHandle function,
          Optional<ConnectorTableCredentials> credentials,
          ConnectorSplit split) {
        if (function instanceof PreloadFunction.Handle handle) {
          return preloadProcessors.createProcessor(
              handle,
              split,
              tableSplit ->
                  pageSourceProvider.createPageSource(
                      handle.transaction(),
                      session,
                      tableSplit,
                      handle.table(),
                      credentials,
                      List.copyOf(handle.columns().values()),
                      DynamicFilter.EMPTY,
                      MemoryContext.NO_LIMIT));
        }
        ReportFunction.Handle handle = (ReportFunction.Handle) function;
        return getReport(handle).createProcessor(handle);
      }
    };
  }

  private ReportFunction getReport(ReportFunction.Handle handle) {
    return requireNonNull(
        reportsByViewName.get(new SchemaTableName(SqlNames.SYSTEM_SCHEMA, handle.name())));
  }
}
