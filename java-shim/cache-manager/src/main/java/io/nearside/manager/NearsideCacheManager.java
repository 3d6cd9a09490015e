package io.nearside.manager;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.StartupException;
import io.trino.spi.TrinoException;
import io.trino.spi.cache.BlobCache;
import io.trino.spi.cache.BlobCacheManager;
import io.trino.spi.cache.CacheCapability;
import io.trino.spi.catalog.CatalogName;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Opens and closes the cache of each catalog. This class is thread-safe. */
final class NearsideCacheManager implements BlobCacheManager {
  /**
   * A worker may create a new version of a catalog before it drops the previous one, and Trino
   * identifies both by the name alone. {@code versionCount} counts those that are not yet dropped.
   */
  private record OpenCatalog(CatalogBlobCache cache, int versionCount) {}

  private final ManagerConfig config;
  private final Map<CatalogName, OpenCatalog> openCatalogs = new HashMap<>();

  NearsideCacheManager(ManagerConfig config) {
    this.config = config;
    // Only the native library can validate most settings, and the first catalog may be created long
    // after the server has started.
    openCache("").close();
  }

  /**
   * A hit may read a disk or check access, so the cache does not have {@code LOW_LATENCY}. Trino
   * then keeps its own memory cache for the catalogs that do not set {@code fs.cache.enabled}.
   */
  @Override
  public boolean hasCapability(CacheCapability capability) {
    return capability == CacheCapability.CAN_EXCEED_HEAP_SIZE;
  }

  @Override
  public synchronized BlobCache create(CatalogName catalog, Set<CacheCapability> capabilities) {
    OpenCatalog previous = openCatalogs.get(catalog);
    OpenCatalog current =
        previous == null
            ? new OpenCatalog(createBlobCache(catalog.toString()), 1)
            : new OpenCatalog(previous.cache(), previous.versionCount() + 1);
    openCatalogs.put(catalog, current);
    return current.cache();
  }

  /** The catalog's entries remain until they expire or are evicted. */
  @Override
  public synchronized void drop(CatalogName catalog) {
    OpenCatalog dropped = openCatalogs.remove(catalog);
    if (dropped == null) {
      return;
    }
    if (dropped.versionCount() > 1) {
      openCatalogs.put(catalog, new OpenCatalog(dropped.cache(), dropped.versionCount() - 1));
    } else {
      dropped.cache().close();
    }
  }

  @Override
  public synchronized void shutdown() {
    openCatalogs.values().forEach(catalog -> catalog.cache().close());
    openCatalogs.clear();
  }

  private CatalogBlobCache createBlobCache(String catalogName) {
    return new CatalogBlobCache(
        catalogName, openCache(catalogName), config.requiresAccessCheck(catalogName));
  }

  private NearsideCache openCache(String catalogName) {
    try {
      return NearsideCache.open(config.createSettings(catalogName));
    } catch (StartupException e) {
      throw new TrinoException(CONFIGURATION_INVALID, e.getMessage());
    }
  }
}
