package io.nearside.presto;

import static com.facebook.presto.spi.StandardErrorCode.CONFIGURATION_INVALID;

import com.facebook.airlift.bootstrap.Bootstrap;
import com.facebook.airlift.event.client.EventModule;
import com.facebook.airlift.json.JsonModule;
import com.facebook.airlift.json.smile.SmileModule;
import com.facebook.presto.cache.CachingModule;
import com.facebook.presto.common.block.BlockEncodingSerde;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.hive.HiveClientModule;
import com.facebook.presto.hive.HiveCommonModule;
import com.facebook.presto.hive.HiveConnectorFactory;
import com.facebook.presto.hive.HiveProcedureModule;
import com.facebook.presto.hive.NodeVersion;
import com.facebook.presto.hive.RebindSafeMBeanServer;
import com.facebook.presto.hive.authentication.HiveAuthenticationModule;
import com.facebook.presto.hive.gcs.HiveGcsModule;
import com.facebook.presto.hive.metastore.HiveMetastoreModule;
import com.facebook.presto.hive.s3.HiveS3Module;
import com.facebook.presto.hive.security.HiveSecurityModule;
import com.facebook.presto.spi.ConnectorSystemConfig;
import com.facebook.presto.spi.NodeManager;
import com.facebook.presto.spi.PageIndexerFactory;
import com.facebook.presto.spi.PageSorter;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.connector.Connector;
import com.facebook.presto.spi.connector.ConnectorContext;
import com.facebook.presto.spi.function.FunctionMetadataManager;
import com.facebook.presto.spi.function.StandardFunctionResolution;
import com.facebook.presto.spi.plan.FilterStatsCalculatorService;
import com.facebook.presto.spi.relation.RowExpressionService;
import com.google.common.collect.ImmutableList;
import com.google.inject.Binder;
import com.google.inject.Injector;
import com.google.inject.Module;
import com.google.inject.util.Modules;
import io.nearside.bridge.config.StartupException;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.catalog.CatalogProperties;
import io.nearside.presto.internals.PrestoInternals;
import io.nearside.presto.metadata.TransactionRegistry;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.management.MBeanServer;
import org.weakref.jmx.guice.MBeanModule;

/**
 * Builds the Hive connector from its Guice modules, because Presto's {@link HiveConnectorFactory}
 * accepts no additional module.
 */
final class ConnectorBootstrap {
  private ConnectorBootstrap() {}

  static Connector createConnector(
      String catalogName, Map<String, String> config, ConnectorContext context) {
    CatalogProperties properties;
    Optional<CatalogCache> catalog = Optional.empty();
    try {
      properties = new CatalogProperties(config);
      if (properties.isEnabled()) {
        PrestoInternals.verifyMembers();
        catalog = Optional.of(new CatalogCache(catalogName, properties, context.getNodeManager()));
      }
    } catch (IllegalArgumentException | ReflectiveOperationException | StartupException e) {
      throw new PrestoException(
          CONFIGURATION_INVALID, "Catalog " + catalogName + ": " + e.getMessage());
    }
    if (catalog.isPresent()) {
      return createCachingConnector(catalogName, properties, catalog.get(), context);
    }
    ClassLoader classLoader = ConnectorBootstrap.class.getClassLoader();
    return new HiveConnectorFactory(NearsideConnectorFactory.NAME, classLoader, Optional.empty())
        .create(catalogName, properties.getHiveProperties(), context);
  }

  /** Takes ownership of {@code catalog}, and closes it if the connector fails to start. */
  private static Connector createCachingConnector(
      String catalogName,
      CatalogProperties properties,
      CatalogCache catalog,
      ConnectorContext context) {
    try {
      TransactionRegistry transactions = new TransactionRegistry(catalog.getConnectorCache());
      Module overrides = new HiveOverridesModule(catalogName, catalog, transactions);
      Injector injector =
          new Bootstrap(createModules(catalogName, context, overrides))
              .setRequiredConfigurationProperties(properties.getHivePropertiesForCaching())
              .doNotInitializeLogging()
              .quiet()
              .initialize();
      catalog.resolveAuthorization(injector);
      Connector connector =
          new NearsideConnector(injector, catalog, transactions, properties.getCacheTablesUsers());
      catalog.getConnectorCache().registerMBean();
      return connector;
    } catch (RuntimeException | Error e) {
      catalog.close();
      throw e;
    }
  }

  private static List<Module> createModules(
      String catalogName, ConnectorContext context, Module overrides) {
    return ImmutableList.of(
        new EventModule(),
        new MBeanModule(),
        new JsonModule(),
        new SmileModule(),
        // An overridden module cannot read the configuration, so only these two are overridden.
        Modules.override(new HiveClientModule(catalogName), new CachingModule()).with(overrides),
        new HiveS3Module(catalogName),
        new HiveGcsModule(),
        new HiveAuthenticationModule(),
        new HiveMetastoreModule(catalogName, Optional.empty()),
        new HiveSecurityModule(),
        new HiveCommonModule(),
        new HiveProcedureModule(),
        binder -> bindEngineServices(binder, context));
  }

  private static void bindEngineServices(Binder binder, ConnectorContext context) {
    NodeManager nodeManager = context.getNodeManager();
    binder.bind(BlockEncodingSerde.class).toInstance(context.getBlockEncodingSerde());
    binder.bind(ConnectorSystemConfig.class).toInstance(context.getConnectorSystemConfig());
    binder
        .bind(FilterStatsCalculatorService.class)
        .toInstance(context.getFilterStatsCalculatorService());
    binder.bind(FunctionMetadataManager.class).toInstance(context.getFunctionMetadataManager());
    binder
        .bind(MBeanServer.class)
        .toInstance(new RebindSafeMBeanServer(ManagementFactory.getPlatformMBeanServer()));
    binder.bind(NodeManager.class).toInstance(nodeManager);
    binder
        .bind(NodeVersion.class)
        .toInstance(new NodeVersion(nodeManager.getCurrentNode().getVersion()));
    binder.bind(PageIndexerFactory.class).toInstance(context.getPageIndexerFactory());
    binder.bind(PageSorter.class).toInstance(context.getPageSorter());
    binder.bind(RowExpressionService.class).toInstance(context.getRowExpressionService());
    binder
        .bind(StandardFunctionResolution.class)
        .toInstance(context.getStandardFunctionResolution());
    binder.bind(TypeManager.class).toInstance(context.getTypeManager());
  }
}
