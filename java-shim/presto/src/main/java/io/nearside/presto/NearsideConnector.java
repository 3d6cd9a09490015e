package io.nearside.presto;

import static com.google.common.base.Preconditions.checkArgument;

import com.facebook.airlift.bootstrap.LifeCycleManager;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.hive.HiveAnalyzeProperties;
import com.facebook.presto.hive.HiveCommonSessionProperties;
import com.facebook.presto.hive.HiveConnector;
import com.facebook.presto.hive.HiveMetadata;
import com.facebook.presto.hive.HiveMetadataFactory;
import com.facebook.presto.hive.HiveSchemaProperties;
import com.facebook.presto.hive.HiveSessionProperties;
import com.facebook.presto.hive.HiveTableProperties;
import com.facebook.presto.hive.HiveTransactionManager;
import com.facebook.presto.hive.security.SystemTableAwareAccessControl;
import com.facebook.presto.spi.connector.ConnectorAccessControl;
import com.facebook.presto.spi.connector.ConnectorCommitHandle;
import com.facebook.presto.spi.connector.ConnectorMetadata;
import com.facebook.presto.spi.connector.ConnectorMetadataUpdaterProvider;
import com.facebook.presto.spi.connector.ConnectorPageSinkProvider;
import com.facebook.presto.spi.connector.ConnectorPageSourceProvider;
import com.facebook.presto.spi.connector.ConnectorPlanOptimizerProvider;
import com.facebook.presto.spi.connector.ConnectorSplitManager;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.facebook.presto.spi.connector.ConnectorTypeSerdeProvider;
import com.facebook.presto.spi.connector.classloader.ClassLoaderSafeConnectorPageSinkProvider;
import com.facebook.presto.spi.connector.classloader.ClassLoaderSafeConnectorPageSourceProvider;
import com.facebook.presto.spi.connector.classloader.ClassLoaderSafeConnectorSplitManager;
import com.facebook.presto.spi.connector.classloader.ClassLoaderSafeNodePartitioningProvider;
import com.facebook.presto.spi.procedure.Procedure;
import com.facebook.presto.spi.session.PropertyMetadata;
import com.facebook.presto.spi.transaction.IsolationLevel;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import com.google.inject.Injector;
import com.google.inject.Key;
import io.nearside.bridge.internals.ProcedureHandles;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.catalog.NearsideSessionProperties;
import io.nearside.presto.metadata.InvalidatingMetadata;
import io.nearside.presto.metadata.TransactionRegistry;
import io.nearside.presto.scan.NearsidePageSourceProvider;
import io.nearside.presto.split.NearsidePartitioningProvider;
import io.nearside.presto.split.NearsideSplitManager;
import io.nearside.presto.system.CacheSystemTable;
import io.nearside.presto.system.CacheTablesAccessControl;
import io.nearside.presto.system.InvalidateProcedure;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** The Hive connector with Nearside's splits, page sources, system tables and invalidation. */
final class NearsideConnector extends HiveConnector {
  private static final ClassLoader CLASS_LOADER = NearsideConnector.class.getClassLoader();

  private final HiveTransactionManager transactionManager;
  private final CatalogCache catalog;
  private final TransactionRegistry transactions;

  NearsideConnector(
      Injector injector,
      CatalogCache catalog,
      TransactionRegistry transactions,
      Optional<Pattern> cacheTablesUsers) {
    super(
        injector.getInstance(LifeCycleManager.class),
        injector.getInstance(HiveMetadataFactory.class),
        injector.getInstance(HiveTransactionManager.class),
        createSplitManager(injector, catalog, transactions),
        createPageSourceProvider(injector, catalog),
        new ClassLoaderSafeConnectorPageSinkProvider(
            injector.getInstance(ConnectorPageSinkProvider.class), CLASS_LOADER),
        new ClassLoaderSafeNodePartitioningProvider(
            new NearsidePartitioningProvider(), CLASS_LOADER),
        CacheSystemTable.createTables(
            catalog, injector.getInstance(TypeManager.class), createAccessControl(injector)),
        injector.getInstance(new Key<Set<Procedure>>() {}),
        collectSessionProperties(injector),
        HiveSchemaProperties.SCHEMA_PROPERTIES,
        injector.getInstance(HiveTableProperties.class).getTableProperties(),
        injector.getInstance(HiveAnalyzeProperties.class).getAnalyzeProperties(),
        CacheTablesAccessControl.wrapIfRequired(createAccessControl(injector), cacheTablesUsers),
        injector.getInstance(ConnectorPlanOptimizerProvider.class),
        injector.getInstance(ConnectorMetadataUpdaterProvider.class),
        injector.getInstance(ConnectorTypeSerdeProvider.class),
        CLASS_LOADER);
    transactionManager = injector.getInstance(HiveTransactionManager.class);
    this.catalog = catalog;
    this.transactions = transactions;
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(
      IsolationLevel isolationLevel, boolean readOnly) {
    ConnectorTransactionHandle transaction = super.beginTransaction(isolationLevel, readOnly);
    transactions.beginTransaction(transaction);
    return transaction;
  }

  @Override
  public ConnectorMetadata getMetadata(ConnectorTransactionHandle transaction) {
    HiveMetadata metadata = (HiveMetadata) transactionManager.get(transaction);
    checkArgument(metadata != null, "Transaction %s is not open", transaction);
    return new InvalidatingMetadata(metadata, transactions.getState(transaction), CLASS_LOADER);
  }

  @Override
  public ConnectorCommitHandle commit(ConnectorTransactionHandle transaction) {
    boolean isCommitted = false;
    try {
      ConnectorCommitHandle commitHandle = super.commit(transaction);
      isCommitted = true;
      return commitHandle;
    } finally {
      transactions.finishTransaction(transaction, isCommitted);
    }
  }

  @Override
  public void rollback(ConnectorTransactionHandle transaction) {
    try {
      super.rollback(transaction);
    } finally {
      transactions.finishTransaction(transaction, false);
    }
  }

  @Override
  public Set<Procedure> getProcedures() {
    return ImmutableSet.<Procedure>builder()
        .addAll(super.getProcedures().stream().map(this::addEpochSave).iterator())
        .add(
            new InvalidateProcedure(this, transactionManager, catalog.getConnectorCache())
                .toProcedure())
        .build();
  }

  private Procedure addEpochSave(Procedure procedure) {
    return new Procedure(
        procedure.getSchema(),
        procedure.getName(),
        procedure.getArguments(),
        ProcedureHandles.addEpochSave(
            procedure.getMethodHandle(), catalog.getConnectorCache().getCache()));
  }

  private static ConnectorSplitManager createSplitManager(
      Injector injector, CatalogCache catalog, TransactionRegistry transactions) {
    return new ClassLoaderSafeConnectorSplitManager(
        new NearsideSplitManager(
            injector.getInstance(ConnectorSplitManager.class),
            injector.getInstance(HiveTransactionManager.class),
            catalog,
            transactions),
        CLASS_LOADER);
  }

  private static ConnectorPageSourceProvider createPageSourceProvider(
      Injector injector, CatalogCache catalog) {
    return new ClassLoaderSafeConnectorPageSourceProvider(
        new NearsidePageSourceProvider(
            injector.getInstance(ConnectorPageSourceProvider.class),
            catalog,
            injector.getInstance(TypeManager.class)),
        CLASS_LOADER);
  }

  private static ConnectorAccessControl createAccessControl(Injector injector) {
    return new SystemTableAwareAccessControl(injector.getInstance(ConnectorAccessControl.class));
  }

  private static List<PropertyMetadata<?>> collectSessionProperties(Injector injector) {
    return ImmutableList.<PropertyMetadata<?>>builder()
        .addAll(injector.getInstance(HiveSessionProperties.class).getSessionProperties())
        .addAll(injector.getInstance(HiveCommonSessionProperties.class).getSessionProperties())
        .add(NearsideSessionProperties.CACHE_MODE)
        .build();
  }
}
