package io.nearside.manager;

import io.trino.spi.Plugin;
import io.trino.spi.cache.BlobCacheManager;
import io.trino.spi.cache.BlobCacheManagerFactory;
import io.trino.spi.cache.CacheManagerContext;
import java.util.List;
import java.util.Map;

/** Registers the cache manager that {@code cache-manager.name=nearside} selects. */
public final class NearsideCacheManagerPlugin implements Plugin {
  @Override
  public Iterable<BlobCacheManagerFactory> getBlobCacheManagerFactories() {
    return List.of(new Factory());
  }

  private static final class Factory implements BlobCacheManagerFactory {
    @Override
    public String getName() {
      return "nearside";
    }

    @Override
    public BlobCacheManager create(Map<String, String> properties, CacheManagerContext context) {
      return new NearsideCacheManager(ManagerConfig.parse(properties));
    }
  }
}
