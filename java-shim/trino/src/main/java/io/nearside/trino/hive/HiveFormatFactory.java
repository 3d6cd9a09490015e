package io.nearside.trino.hive;

import static com.google.inject.multibindings.OptionalBinder.newOptionalBinder;

import com.google.inject.Binder;
import com.google.inject.Module;
import com.google.inject.Scopes;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableFormatFactory;
import io.nearside.trino.hive.planning.NearsideMetadataFactory;
import io.nearside.trino.internals.TrinoInternals;
import io.trino.plugin.hive.HiveConnector;
import io.trino.plugin.hive.HiveConnectorFactory;
import io.trino.plugin.hive.TransactionalMetadataFactory;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import java.util.Map;
import java.util.Optional;

/** Creates Trino's Hive connector with the cache's bindings. */
public final class HiveFormatFactory implements TableFormatFactory {
  @Override
  public void verifyInternals(TrinoInternals internals) {
    internals.verifyHiveMembers();
  }

  @Override
  public Connector createDelegate(
      String catalogName,
      Map<String, String> properties,
      ConnectorContext context,
      Optional<CatalogCache> catalog) {
    Module module = binder -> catalog.ifPresent(cache -> installBindings(binder, cache, context));
    return HiveConnectorFactory.createConnector(
        catalogName, properties, context, () -> module, Optional.empty(), false, Optional.empty());
  }

  @Override
  public TableFormat createFormat(
      Connector delegate, ConnectorContext context, CatalogCache catalog) {
    HiveConnector connector = (HiveConnector) delegate;
    HiveFormat format = new HiveFormat(connector, context, catalog);
    if (connector.getInjector().getInstance(TransactionalMetadataFactory.class)
        instanceof NearsideMetadataFactory metadataFactory) {
      metadataFactory.start();
    }
    return format;
  }

  private static void installBindings(
      Binder binder, CatalogCache catalog, ConnectorContext context) {
    // Only the coordinator lists directories and calls the metastore.
    if (context.getCurrentNode().isCoordinator()) {
      binder.bind(CatalogCache.class).toInstance(catalog);
      binder.bind(TrinoInternals.class).toInstance(new TrinoInternals(context.getSpiVersion()));
      newOptionalBinder(binder, TransactionalMetadataFactory.class)
          .setBinding()
          .to(NearsideMetadataFactory.class)
          .in(Scopes.SINGLETON);
    }
  }
}
