package io.nearside.trino.adapter;

import static com.google.inject.multibindings.OptionalBinder.newOptionalBinder;

import com.google.inject.Binder;
import com.google.inject.Key;
import com.google.inject.Provider;
import io.nearside.trino.filesystem.FileScope;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import io.trino.filesystem.cache.TrinoFileSystemCache;
import io.trino.filesystem.memory.MemoryFileSystemCache;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Makes reads within a {@link FileScope} bypass the coordinator's cache of Iceberg metadata files,
 * which would answer version checks and access checks in place of the storage.
 */
record MetadataCacheBypass(Provider<Optional<MemoryFileSystemCache>> metadataCache)
    implements TrinoFileSystemCache {
  static void installBinding(Binder binder) {
    newOptionalBinder(binder, TrinoFileSystemCache.class)
        .setBinding()
        .toInstance(
            new MetadataCacheBypass(
                binder.getProvider(new Key<Optional<MemoryFileSystemCache>>() {})));
  }

  @Override
  public TrinoInput cacheInput(TrinoInputFile file, String key) throws IOException {
    TrinoFileSystemCache cache = getActiveCache();
    return cache == null ? file.newInput() : cache.cacheInput(file, key);
  }

  @Override
  public TrinoInputStream cacheStream(TrinoInputFile file, String key) throws IOException {
    TrinoFileSystemCache cache = getActiveCache();
    return cache == null ? file.newStream() : cache.cacheStream(file, key);
  }

  @Override
  public long cacheLength(TrinoInputFile file, String key) throws IOException {
    TrinoFileSystemCache cache = getActiveCache();
    return cache == null ? file.length() : cache.cacheLength(file, key);
  }

  @Override
  public void expire(Location location) throws IOException {
    expire(List.of(location));
  }

  @Override
  public void expire(Collection<Location> locations) throws IOException {
    Optional<MemoryFileSystemCache> cache = metadataCache.get();
    if (cache.isPresent()) {
      cache.get().expire(locations);
    }
  }

  private @Nullable TrinoFileSystemCache getActiveCache() {
    return FileScope.CURRENT.isBound() ? null : metadataCache.get().orElse(null);
  }
}
