package io.nearside.trino.iceberg;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.nearside.trino.adapter.IcebergAdapter;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableFormatFactory;
import io.nearside.trino.internals.TrinoInternals;
import io.trino.plugin.iceberg.IcebergConnector;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import java.util.Map;
import java.util.Optional;

/** Creates Trino's Iceberg connector. */
public final class IcebergFormatFactory implements TableFormatFactory {
  @Override
  public void verifyInternals(TrinoInternals internals) {
    internals.verifyIcebergMembers();
  }

  @Override
  public Connector createDelegate(
      String catalogName,
      Map<String, String> properties,
      ConnectorContext context,
      Optional<CatalogCache> catalog) {
    if (catalog.filter(CatalogCache::usesMetastoreEvents).isPresent()) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          CatalogCache.METASTORE_EVENTS_PROPERTY
              + " applies only to nearside_hive: Iceberg plans queries from its metadata files");
    }
    return IcebergAdapter.createConnector(catalogName, properties, context, catalog.isPresent());
  }

  @Override
  public TableFormat createFormat(
      Connector delegate, ConnectorContext context, CatalogCache catalog) {
    return new IcebergFormat((IcebergConnector) delegate, context);
  }
}
