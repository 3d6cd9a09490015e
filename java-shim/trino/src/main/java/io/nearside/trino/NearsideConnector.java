package io.nearside.trino;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Sets;
import io.nearside.trino.adapter.PageSourceProviders;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.InvalidatingMetadata;
import io.nearside.trino.catalog.NearsideSessionProperties;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.expression.ScanFilterLoader;
import io.nearside.trino.split.NearsidePageSourceProvider;
import io.nearside.trino.split.NearsidePartitioningProvider;
import io.nearside.trino.split.NearsideSplitManager;
import io.nearside.trino.system.BackgroundQueryRunner;
import io.nearside.trino.system.CacheFunctionMetadata;
import io.nearside.trino.system.CacheFunctionProvider;
import io.nearside.trino.system.CacheFunctions;
import io.nearside.trino.system.CoordinatorClient;
import io.nearside.trino.system.InvalidateProcedure;
import io.nearside.trino.system.NodeTables;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorCapabilities;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorIndexProvider;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorNodePartitioningProvider;
import io.trino.spi.connector.ConnectorPageSinkProvider;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorPageSourceProviderFactory;
import io.trino.spi.connector.ConnectorRecordSetProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SystemTable;
import io.trino.spi.connector.TableProcedureMetadata;
import io.trino.spi.function.FunctionProvider;
import io.trino.spi.function.table.ConnectorTableFunction;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.session.PropertyMetadata;
import io.trino.spi.transaction.IsolationLevel;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The delegate connector with Nearside's splits, page sources and system tables. It owns the cache.
 */
final class NearsideConnector implements Connector {
  private final String catalogName;
  private final TableFormat format;
  private final Connector delegate;
  private final CatalogCache catalog;
  private final ConnectorContext context;
  private final NodeTables nodeTables;
  private final CacheFunctions functions;
  private final Optional<BackgroundQueryRunner> queryRunner;

  NearsideConnector(
      String catalogName,
      TableFormat format,
      CatalogCache catalog,
      NearsideConfig config,
      ConnectorContext context) {
    this.catalogName = catalogName;
    this.format = format;
    this.delegate = format.getDelegate();
    this.catalog = catalog;
    this.context = context;
    nodeTables = new NodeTables(catalog, context);
    functions = new CacheFunctions(format, catalog, context);
    queryRunner =
        config
            .getPreloadUrl()
            .filter(_ -> context.getCurrentNode().isCoordinator())
            .map(url ->
                new CoordinatorClient(url, config.getPreloadUser(), config.getPreloadPassword()))
            .map(client -> new BackgroundQueryRunner(catalogName, catalog.getCache(), client));
    // Register last, so that a failed start-up does not replace the MBean of a running catalog.
    catalog.connectorCache().registerMBean();
  }

  @Override
  public ConnectorPageSourceProvider getPageSourceProvider() {
    return PageSourceProviders.createProvider(
        getPageSourceProviderFactory(), MemoryContext.NO_LIMIT);
  }

  /**
   * Creates a new delegate provider for each scan, because Iceberg's provider holds that scan's
   * deletes.
   */
  @Override
  public ConnectorPageSourceProviderFactory getPageSourceProviderFactory() {
    return PageSourceProviders.createFactory(sharedMemory ->
        new NearsidePageSourceProvider(
            format.createPageSourceProvider(sharedMemory),
            format,
            catalog,
            nodeTables,
            new ScanFilterLoader(context, format::getColumnId)));
  }

  @Override
  public Set<SystemTable> getSystemTables() {
    return Sets.union(delegate.getSystemTables(), nodeTables.getSystemTables());
  }

  @Override
  public void shutdown() {
    try (var _ = catalog.connectorCache()) {
      queryRunner.ifPresent(BackgroundQueryRunner::close);
      delegate.shutdown();
    }
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(
      IsolationLevel isolationLevel, boolean readOnly, boolean autoCommit) {
    return delegate.beginTransaction(isolationLevel, readOnly, autoCommit);
  }

  @Override
  public ConnectorMetadata getMetadata(
      ConnectorSession session, ConnectorTransactionHandle transactionHandle) {
    return new CacheFunctionMetadata(
        new InvalidatingMetadata(
            delegate.getMetadata(session, transactionHandle), format, catalog.getCache()),
        catalogName,
        functions);
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    return new NearsideSplitManager(format, catalog, functions);
  }

  @Override
  public ConnectorRecordSetProvider getRecordSetProvider() {
    return delegate.getRecordSetProvider();
  }

  @Override
  public ConnectorPageSinkProvider getPageSinkProvider() {
    return delegate.getPageSinkProvider();
  }

  @Override
  public ConnectorIndexProvider getIndexProvider() {
    return delegate.getIndexProvider();
  }

  @Override
  public ConnectorNodePartitioningProvider getNodePartitioningProvider() {
    return new NearsidePartitioningProvider(delegate.getNodePartitioningProvider());
  }

  @Override
  public Optional<FunctionProvider> getFunctionProvider() {
    return Optional.of(
        new CacheFunctionProvider(
            delegate.getFunctionProvider(), functions, getPageSourceProviderFactory()));
  }

  @Override
  public Set<Procedure> getProcedures() {
    return Sets.union(
        format.getProcedures(), Set.of(new InvalidateProcedure(format, catalog).createProcedure()));
  }

  @Override
  public Set<TableProcedureMetadata> getTableProcedures() {
    return delegate.getTableProcedures();
  }

  @Override
  public Set<ConnectorTableFunction> getTableFunctions() {
    return Sets.union(delegate.getTableFunctions(), functions.getTableFunctions());
  }

  @Override
  public List<PropertyMetadata<?>> getSessionProperties() {
    return ImmutableList.<PropertyMetadata<?>>builder()
        .addAll(delegate.getSessionProperties())
        .addAll(NearsideSessionProperties.PROPERTIES)
        .build();
  }

  @Override
  public List<PropertyMetadata<?>> getSchemaProperties() {
    return delegate.getSchemaProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getAnalyzeProperties() {
    return delegate.getAnalyzeProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getBranchProperties() {
    return delegate.getBranchProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getTableProperties() {
    return delegate.getTableProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getViewProperties() {
    return delegate.getViewProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getMaterializedViewProperties() {
    return delegate.getMaterializedViewProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getColumnProperties() {
    return delegate.getColumnProperties();
  }

  @Override
  public ConnectorAccessControl getAccessControl() {
    return delegate.getAccessControl();
  }

  @Override
  public void commit(ConnectorTransactionHandle transactionHandle) {
    delegate.commit(transactionHandle);
  }

  @Override
  public void rollback(ConnectorTransactionHandle transactionHandle) {
    delegate.rollback(transactionHandle);
  }

  @Override
  public boolean isSingleStatementWritesOnly() {
    return delegate.isSingleStatementWritesOnly();
  }

  @Override
  public Set<ConnectorCapabilities> getCapabilities() {
    return delegate.getCapabilities();
  }
}
