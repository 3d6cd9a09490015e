package io.nearside.manager;

import io.trino.spi.cache.Blob;
import io.trino.spi.cache.BlobCache;
import io.trino.spi.cache.BlobSource;
import io.trino.spi.cache.CacheKey;
import java.io.IOException;
import java.util.Optional;

/** Prefixes keys as Trino's engine does, and counts the use of the sources. */
final class RecordingCache implements BlobCache {
  private final BlobCache delegate;
  private final CacheKey scope;

  long sourceReadBytes;
  int openSourceCount;
  boolean isAccessDenied;

  RecordingCache(String catalogName, BlobCache delegate) {
    this.delegate = delegate;
    scope = CacheKey.of(catalogName, "filesystem.data");
  }

  @Override
  public Optional<Blob> get(CacheKey key, BlobSource source) throws IOException {
    openSourceCount++;
    return delegate.get(scope.append(key), new RecordingSource(source));
  }

  @Override
  public void tryInvalidate(CacheKey prefix) {
    delegate.tryInvalidate(scope.append(prefix));
  }

  private final class RecordingSource implements BlobSource {
    private final BlobSource source;

    RecordingSource(BlobSource source) {
      this.source = source;
    }

    @Override
    public long length() throws IOException {
      return source.length();
    }

    @Override
    public void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
      if (isAccessDenied) {
        throw new IOException("Permission denied");
      }
      source.readFully(position, buffer, offset, length);
      sourceReadBytes += length;
    }

    @Override
    public void close() throws IOException {
      openSourceCount--;
      source.close();
    }
  }
}
