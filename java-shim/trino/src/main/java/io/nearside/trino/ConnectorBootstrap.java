package io.nearside.trino;

import static io.trino.plugin.base.util.Closables.closeAllSuppress;
import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.split.Worker;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableFormatFactory;
import io.nearside.trino.filesystem.StorageAccess;
import io.nearside.trino.internals.TrinoInternals;
import io.trino.spi.HostAddress;
import io.trino.spi.Node;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import java.util.Map;
import java.util.Optional;

/** Opens a catalog's cache, creates the delegate connector on top of it, and wraps the delegate. */
final class ConnectorBootstrap {
  private ConnectorBootstrap() {}

  /**
   * Returns the unwrapped delegate if the cache is disabled. On failure, releases all that it has
   * opened.
   */
  static Connector createConnector(
      TableFormatFactory factory,
      String catalogName,
      Map<String, String> config,
      ConnectorContext context) {
    CatalogProperties properties =
        CatalogProperties.parse(
            catalogName,
            CacheManagerFile.addInheritedProperties(catalogName, config, System.getProperties()),
            context.getCurrentNode().isCoordinator());
    if (!properties.isCacheEnabled()) {
      return factory.createDelegate(
          catalogName, properties.delegateProperties(), context, Optional.empty());
    }

    factory.verifyInternals(new TrinoInternals(context.getSpiVersion()));
    CatalogCache catalog = openCache(catalogName, properties, context);
    Connector delegate = null;
    try {
      delegate =
          factory.createDelegate(
              catalogName, properties.delegateProperties(), context, Optional.of(catalog));
      TableFormat format = factory.createFormat(delegate, context, catalog);
      catalog.storageAccess().resolveSettings(format.getInjector(), format.hasVendedCredentials());
      return new NearsideConnector(catalogName, format, catalog, properties.config(), context);
    } catch (RuntimeException | Error e) {
      if (delegate != null) {
        closeAllSuppress(e, delegate::shutdown);
      }
      closeAllSuppress(e, catalog.connectorCache());
      throw e;
    }
  }

  private static CatalogCache openCache(
      String catalogName, CatalogProperties properties, ConnectorContext context) {
    Node node = context.getCurrentNode();
    CacheSettings settings =
        properties
            .cacheSettings()
            .setLocalNode(node.getNodeIdentifier(), node.getHost())
            .setPreloadEnabled(properties.config().getPreloadUrl().isPresent());
    try {
      ConnectorCache<HostAddress> connectorCache =
          new ConnectorCache<>(
              catalogName,
              settings,
              () ->
                  context.getNodeManager().getWorkerNodes().stream()
                      .map(ConnectorBootstrap::toWorker)
                      .toList());
      return new CatalogCache(
          connectorCache, new StorageAccess(), properties.config().isMetastoreEvents());
    } catch (StartupException e) {
      throw new TrinoException(CONFIGURATION_INVALID, e.getMessage());
    }
  }

  private static Worker<HostAddress> toWorker(Node node) {
    return new Worker<>(node.getNodeIdentifier(), node.getHost(), node.getHostAndPort());
  }
}
