package io.nearside.tests.bench.reads;

import alluxio.client.file.cache.CacheManager;
import io.airlift.units.DataSize;
import io.opentelemetry.api.trace.TracerProvider;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.alluxio.AlluxioCacheStats;
import io.trino.filesystem.alluxio.AlluxioFileSystemCache;
import io.trino.filesystem.alluxio.AlluxioFileSystemCacheConfig;
import io.trino.filesystem.cache.CacheFileSystem;
import io.trino.filesystem.cache.DefaultCacheKeyProvider;
import io.trino.filesystem.local.LocalFileSystem;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.List;

/** Trino's built-in file system cache. */
final class BuiltInCache implements LocalCache {
  static final DataSize DEFAULT_PAGE_SIZE = new AlluxioFileSystemCacheConfig().getCachePageSize();

  private final AlluxioCacheStats statistics = new AlluxioCacheStats();
  private final CacheManager manager;
  private final TrinoFileSystem fileSystem;

  BuiltInCache(Path sourceDirectory, Path cacheDirectory, DataSize diskSize, DataSize pageSize)
      throws IOException, ReflectiveOperationException {
    AlluxioFileSystemCacheConfig config =
        new AlluxioFileSystemCacheConfig()
            .setCacheDirectories(List.of(cacheDirectory.toString()))
            .setMaxCacheSizes(List.of(diskSize))
            .setCachePageSize(pageSize);
    AlluxioFileSystemCache cache =
        new AlluxioFileSystemCache(TracerProvider.noop().get("bench"), config, statistics);
    fileSystem =
        new CacheFileSystem(
            new LocalFileSystem(sourceDirectory), cache, new DefaultCacheKeyProvider());
    // No public method reports whether recovery is complete.
    Field field = AlluxioFileSystemCache.class.getDeclaredField("cacheManager");
    field.setAccessible(true);
    manager = (CacheManager) field.get(cache);
  }

  @Override
  public TrinoInput openInput(Location location, long length) throws IOException {
    return fileSystem.newInputFile(location, length, MODIFICATION_TIME).newInput();
  }

  @Override
  public boolean isIdle() {
    return manager.state() == CacheManager.State.READ_WRITE;
  }

  @Override
  public long getMissedBytes() {
    return (long) statistics.getExternalReads().getAllTime().getTotal();
  }

  @Override
  public void close() throws IOException {
    try {
      manager.close();
    } catch (Exception e) {
      throw new IOException("Failed to close the built-in cache", e);
    }
  }
}
