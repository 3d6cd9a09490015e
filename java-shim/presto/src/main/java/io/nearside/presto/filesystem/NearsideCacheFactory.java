package io.nearside.presto.filesystem;

import com.facebook.presto.cache.CacheFactory;
import com.facebook.presto.cache.CacheManager;
import com.facebook.presto.cache.CacheType;
import com.facebook.presto.hive.filesystem.ExtendedFileSystem;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;

/**
 * Replaces Presto's caching file systems with a {@link SplitFileSystem}. Outside a {@link
 * SplitScope}, it returns the uncached file system.
 */
public final class NearsideCacheFactory extends CacheFactory {
  @Override
  public ExtendedFileSystem createCachingFileSystem(
      Configuration configuration,
      URI uri,
      ExtendedFileSystem fileSystem,
      CacheManager cacheManager,
      boolean isCachingEnabled,
      CacheType cacheType,
      boolean isValidationEnabled) {
    return SplitScope.getCurrent()
        .<ExtendedFileSystem>map(
            scope -> new SplitFileSystem(fileSystem, configuration, uri, scope))
        .orElse(fileSystem);
  }
}
