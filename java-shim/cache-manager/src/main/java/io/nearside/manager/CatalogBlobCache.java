package io.nearside.manager;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.file.PathFile;
import io.nearside.bridge.file.WriterCheck;
import io.nearside.bridge.stats.CacheMBean;
import io.trino.spi.cache.Blob;
import io.trino.spi.cache.BlobCache;
import io.trino.spi.cache.BlobSource;
import io.trino.spi.cache.CacheKey;
import java.io.IOException;
import java.time.Instant;
import java.util.Optional;

/** The cache of one catalog. This class is thread-safe. */
final class CatalogBlobCache implements BlobCache {
  private final NearsideCache cache;
  private final boolean requiresAccessCheck;
  private final CacheMBean mbean;

  /** Takes ownership of {@code cache}. */
  CatalogBlobCache(String catalogName, NearsideCache cache, boolean requiresAccessCheck) {
    this.cache = cache;
    this.requiresAccessCheck = requiresAccessCheck;
    mbean = new CacheMBean(catalogName, cache::getStatistics);
  }

  @Override
  public Optional<Blob> get(CacheKey key, BlobSource source) throws IOException {
    Optional<Blob> blob = Optional.empty();
    try {
      Optional<FileKey> fileKey = FileKey.parse(key, Instant.now());
      if (fileKey.isPresent()) {
        blob = openBlob(fileKey.get(), source);
      }
    } catch (IOException | IllegalStateException _) {
      // Storage has failed, the catalog is closed, or the library has logged a panic. Trino then
      // reads storage directly, and reports a failure as it would without a cache.
    } finally {
      if (blob.isEmpty()) {
        source.close();
      }
    }
    return blob;
  }

  /**
   * Has no effect, which the SPI permits. No entry can be stale, because only a {@link FileKey} is
   * cached. The call could not free the space of a deleted file either: Trino makes it only on the
   * node that deletes the file, and not on the workers that have cached it.
   */
  @Override
  public void tryInvalidate(CacheKey prefix) {}

  /** Open blobs remain readable, and later calls to {@link #get} return empty. */
  void close() {
    mbean.close();
    cache.close();
  }

  private Optional<Blob> openBlob(FileKey key, BlobSource source) throws IOException {
    long length = source.length();
    // An empty file has no byte with which to check access.
    if (length == 0) {
      return Optional.empty();
    }
    PathFile file = new PathFile(key.getUri(), length, key.getContentId());
    SourceFile sourceFile = new SourceFile(source, file.getVersion());
    // A stream over a blob ends at the blob's length, but one over storage reads appended bytes.
    if (key.isAppendable()
        && WriterCheck.isRequired(key.getScheme())
        && sourceFile.isUnderConstruction(length)) {
      return Optional.empty();
    }
    if (requiresAccessCheck) {
      file.requireAccessCheck();
    }
    return Optional.of(new CachedBlob(key.getUri(), cache.openPath(file, sourceFile), sourceFile));
  }
}
