package io.nearside.trino.iceberg;

import com.google.inject.Injector;
import com.google.inject.Key;
import io.nearside.trino.adapter.PageSourceProviders;
import io.nearside.trino.catalog.FileRange;
import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.catalog.SplitReader;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TablePartition;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.filesystem.StorageAccess;
import io.nearside.trino.internals.TrinoInternals;
import io.nearside.trino.scan.layout.RowGroupLister;
import io.trino.plugin.iceberg.CorruptedIcebergTableHandle;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergConnector;
import io.trino.plugin.iceberg.IcebergFileFormat;
import io.trino.plugin.iceberg.IcebergFileSystemFactory;
import io.trino.plugin.iceberg.IcebergPageSourceProvider;
import io.trino.plugin.iceberg.IcebergPageSourceProviderFactory;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.IcebergTableCredentials;
import io.trino.plugin.iceberg.IcebergTableHandle;
import io.trino.plugin.iceberg.IcebergTransactionManager;
import io.trino.plugin.iceberg.catalog.rest.IcebergRestCatalogConfig;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SchemaTableName;
import java.util.Map;

/** The {@link TableFormat} of Trino's Iceberg connector. */
final class IcebergFormat implements TableFormat {
  private final IcebergConnector delegate;
  private final IcebergFileSystemFactory fileSystemFactory;
  private final IcebergPageSourceProviderFactory providerFactory;
  private final IcebergTables tables;
  private final IcebergReaders readers;

  IcebergFormat(IcebergConnector delegate, ConnectorContext context) {
    this.delegate = delegate;
    Injector injector = delegate.getInjector();
    fileSystemFactory =
        new CachingIcebergFileSystemFactory(injector.getInstance(IcebergFileSystemFactory.class));
    providerFactory =
        new TrinoInternals(context.getSpiVersion())
            .createInstance(
                injector,
                IcebergPageSourceProviderFactory.class,
                Map.of(Key.get(IcebergFileSystemFactory.class), fileSystemFactory));
    tables =
        new IcebergTables(
            injector.getInstance(IcebergTransactionManager.class),
            delegate.getSplitManager(),
            context.getTypeManager());
    readers =
        new IcebergReaders(
            context,
            (IcebergPageSourceProvider) createPageSourceProvider(MemoryContext.NO_LIMIT),
            new RowGroupLister(injector));
  }

  @Override
  public Connector getDelegate() {
    return delegate;
  }

  @Override
  public Injector getInjector() {
    return delegate.getInjector();
  }

  @Override
  public boolean hasVendedCredentials() {
    return StorageAccess.findInstance(getInjector(), IcebergRestCatalogConfig.class)
        .filter(IcebergRestCatalogConfig::isVendedCredentialsEnabled)
        .isPresent();
  }

  @Override
  public ConnectorPageSourceProvider createPageSourceProvider(MemoryContext sharedMemory) {
    return PageSourceProviders.createProvider(providerFactory, sharedMemory);
  }

  @Override
  public SchemaTableName getTableName(ConnectorTableHandle table) {
    return table instanceof CorruptedIcebergTableHandle corruptedTable
        ? corruptedTable.schemaTableName()
        : IcebergTables.getTableName((IcebergTableHandle) table);
  }

  @Override
  public TableScan describeScan(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table) {
    return tables.describeScan(transaction, session, (IcebergTableHandle) table);
  }

  @Override
  public TablePartition getPartition(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table,
      Map<String, String> partitionValues) {
    return tables.getPartition(transaction, session, (IcebergTableHandle) table, partitionValues);
  }

  @Override
  public String getColumnId(ColumnHandle column) {
    return String.valueOf(((IcebergColumnHandle) column).getId());
  }

  @Override
  public FileRange getFileRange(ConnectorSplit split) {
    IcebergSplit icebergSplit = (IcebergSplit) split;
    return new FileRange(icebergSplit.path(), icebergSplit.start(), icebergSplit.length());
  }

  @Override
  public boolean isColumnar(ConnectorSplit split) {
    return ((IcebergSplit) split).fileFormat() != IcebergFileFormat.AVRO;
  }

  @Override
  public SplitReader createSplitReader(PageSourceRequest request, String tableIdentity) {
    IcebergTableCredentials credentials =
        (IcebergTableCredentials) request.credentials().orElseThrow();
    return new IcebergSplitReader(
        readers,
        request,
        fileSystemFactory.create(request.session().getIdentity(), credentials),
        tableIdentity);
  }
}
