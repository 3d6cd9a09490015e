package io.nearside.trino.adapter;

import io.nearside.trino.filesystem.FileScope;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Tracer;
import io.trino.spi.BlocksHashFactory;
import io.trino.spi.Node;
import io.trino.spi.NodeManager;
import io.trino.spi.PageIndexerFactory;
import io.trino.spi.PageSorter;
import io.trino.spi.VersionEmbedder;
import io.trino.spi.cache.Blob;
import io.trino.spi.cache.BlobCache;
import io.trino.spi.cache.BlobSource;
import io.trino.spi.cache.CacheKey;
import io.trino.spi.cache.ConnectorCacheFactory;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorExpressionEvaluator;
import io.trino.spi.connector.MetadataProvider;
import io.trino.spi.function.FunctionBundleFactory;
import io.trino.spi.type.TypeManager;
import java.io.IOException;
import java.util.Optional;

/**
 * Makes reads within a {@link FileScope} bypass the coordinator's cache of Iceberg metadata files,
 * which would answer version checks and access checks in place of the storage.
 */
record MetadataCacheBypass(ConnectorContext delegate) implements ConnectorContext {
  private record BypassedCache(BlobCache cache) implements BlobCache {
    @Override
    public Optional<Blob> get(CacheKey key, BlobSource source) throws IOException {
      if (!FileScope.CURRENT.isBound()) {
        return cache.get(key, source);
      }
      source.close();
      return Optional.empty();
    }

    @Override
    public void tryInvalidate(CacheKey prefix) {
      cache.tryInvalidate(prefix);
    }
  }

  @Override
  public ConnectorCacheFactory getCacheFactory() {
    ConnectorCacheFactory factory = delegate.getCacheFactory();
    return requirements -> factory.createBlobCache(requirements).map(BypassedCache::new);
  }

  @Override
  public OpenTelemetry getOpenTelemetry() {
    return delegate.getOpenTelemetry();
  }

  @Override
  public Tracer getTracer() {
    return delegate.getTracer();
  }

  @Override
  public Node getCurrentNode() {
    return delegate.getCurrentNode();
  }

  @Override
  public NodeManager getNodeManager() {
    return delegate.getNodeManager();
  }

  @Override
  public VersionEmbedder getVersionEmbedder() {
    return delegate.getVersionEmbedder();
  }

  @Override
  public String getSpiVersion() {
    return delegate.getSpiVersion();
  }

  @Override
  public TypeManager getTypeManager() {
    return delegate.getTypeManager();
  }

  @Override
  public MetadataProvider getMetadataProvider() {
    return delegate.getMetadataProvider();
  }

  @Override
  public PageSorter getPageSorter() {
    return delegate.getPageSorter();
  }

  @Override
  public PageIndexerFactory getPageIndexerFactory() {
    return delegate.getPageIndexerFactory();
  }

  @Override
  public FunctionBundleFactory getFunctionBundleFactory() {
    return delegate.getFunctionBundleFactory();
  }

  @Override
  public BlocksHashFactory getBlocksHashFactory() {
    return delegate.getBlocksHashFactory();
  }

  @Override
  public ConnectorExpressionEvaluator getExpressionEvaluator() {
    return delegate.getExpressionEvaluator();
  }
}
