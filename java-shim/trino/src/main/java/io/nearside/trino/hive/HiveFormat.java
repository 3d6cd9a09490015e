package io.nearside.trino.hive;

import static com.google.common.collect.ImmutableSet.toImmutableSet;

import com.google.inject.Injector;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.FileRange;
import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.catalog.SplitReader;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TablePartition;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.filesystem.CachingFileSystem;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveConnector;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveStorageFormat;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.HiveTransactionManager;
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
import io.trino.spi.procedure.Procedure;
import java.util.Map;
import java.util.Set;

/** The {@link TableFormat} of Trino's Hive connector. */
final class HiveFormat implements TableFormat {
  private static final Set<String> COLUMNAR_SERDES =
      Set.of(HiveStorageFormat.ORC.getSerde(), HiveStorageFormat.PARQUET.getSerde());

  private final HiveConnector delegate;
  private final TrinoFileSystemFactory fileSystemFactory;
  private final HiveTables tables;
  private final HiveReaders readers;
  private final HiveProcedures procedures;

  HiveFormat(HiveConnector delegate, ConnectorContext context, CatalogCache catalog) {
    this.delegate = delegate;
    Injector injector = delegate.getInjector();
    TrinoFileSystemFactory delegateFactory = injector.getInstance(TrinoFileSystemFactory.class);
    fileSystemFactory = identity -> new CachingFileSystem(delegateFactory.create(identity));
    tables = new HiveTables(injector.getInstance(HiveTransactionManager.class));
    readers = new HiveReaders(context, injector, fileSystemFactory);
    procedures = new HiveProcedures(catalog);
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
  public Set<Procedure> getProcedures() {
    return delegate.getProcedures().stream()
        .map(procedures::wrapProcedure)
        .collect(toImmutableSet());
  }

  @Override
  public ConnectorPageSourceProvider createPageSourceProvider(MemoryContext sharedMemory) {
    return readers.createProvider(readers.getPageSourceFactories());
  }

  @Override
  public SchemaTableName getTableName(ConnectorTableHandle table) {
    return ((HiveTableHandle) table).getSchemaTableName();
  }

  @Override
  public TableScan describeScan(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table) {
    return tables.describeScan(transaction, session, (HiveTableHandle) table);
  }

  @Override
  public TablePartition getPartition(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table,
      Map<String, String> partitionValues) {
    return tables.getPartition(transaction, session, (HiveTableHandle) table, partitionValues);
  }

  @Override
  public String getColumnId(ColumnHandle column) {
    return HiveColumns.getId((HiveColumnHandle) column);
  }

  @Override
  public FileRange getFileRange(ConnectorSplit split) {
    HiveSplit hiveSplit = (HiveSplit) split;
    return new FileRange(hiveSplit.getPath(), hiveSplit.getStart(), hiveSplit.getLength());
  }

  @Override
  public boolean isColumnar(ConnectorSplit split) {
    return COLUMNAR_SERDES.contains(((HiveSplit) split).getSchema().serializationLibraryName());
  }

  @Override
  public SplitReader createSplitReader(PageSourceRequest request, String tableIdentity) {
    return new HiveSplitReader(readers, request, fileSystemFactory.create(request.session()));
  }
}
