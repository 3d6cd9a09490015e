package io.nearside.trino.catalog;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.trino.filesystem.StorageAccess;
import io.trino.spi.HostAddress;

/**
 * The cache components of one catalog on this node.
 *
 * @param usesMetastoreEvents the value of {@link #METASTORE_EVENTS_PROPERTY}
 */
public record CatalogCache(
    ConnectorCache<HostAddress> connectorCache,
    StorageAccess storageAccess,
    boolean usesMetastoreEvents) {
  public static final String METASTORE_EVENTS_PROPERTY = "nearside.metastore-events";

  public NearsideCache getCache() {
    return connectorCache.getCache();
  }

  public MetadataCache getMetadataCache() {
    return connectorCache.getMetadataCache();
  }

  public SplitPlacer<HostAddress> getSplitPlacer() {
    return connectorCache.getSplitPlacer();
  }
}
