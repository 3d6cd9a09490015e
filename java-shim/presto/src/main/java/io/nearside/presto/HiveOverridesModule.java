package io.nearside.presto;

import com.facebook.presto.cache.CacheFactory;
import com.facebook.presto.hive.DirectoryLister;
import com.facebook.presto.hive.ForCachingDirectoryLister;
import com.facebook.presto.hive.HiveClientConfig;
import com.facebook.presto.hive.HiveClientModule;
import com.facebook.presto.hive.HiveMetadataFactory;
import com.facebook.presto.hive.metastore.ExtendedHiveMetastore;
import com.facebook.presto.orc.StripeMetadataSourceFactory;
import com.facebook.presto.orc.cache.OrcCacheConfig;
import com.facebook.presto.orc.cache.OrcFileTailSource;
import com.facebook.presto.parquet.cache.ParquetCacheConfig;
import com.facebook.presto.parquet.cache.ParquetMetadataSource;
import com.google.inject.Binder;
import com.google.inject.Injector;
import com.google.inject.Module;
import com.google.inject.Provides;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.filesystem.NearsideCacheFactory;
import io.nearside.presto.internals.PrestoInternals;
import io.nearside.presto.metadata.InvalidatingMetastore;
import io.nearside.presto.metadata.NearsideDirectoryLister;
import io.nearside.presto.metadata.TransactionRegistry;
import io.nearside.presto.scan.VersionedOrcFileTailSource;
import io.nearside.presto.scan.VersionedParquetMetadataSource;
import io.nearside.presto.scan.VersionedStripeMetadataSource;
import javax.inject.Singleton;
import org.weakref.jmx.MBeanExporter;

/** The bindings of the Hive connector that Nearside replaces. */
final class HiveOverridesModule implements Module {
  private final HiveClientModule hiveModule;
  private final CatalogCache catalog;
  private final TransactionRegistry transactions;

  HiveOverridesModule(String catalogName, CatalogCache catalog, TransactionRegistry transactions) {
    hiveModule = new HiveClientModule(catalogName);
    this.catalog = catalog;
    this.transactions = transactions;
  }

  @Override
  public void configure(Binder binder) {
    // This binding makes the connector's life cycle manager close the cache at shutdown.
    binder.bind(CatalogCache.class).toInstance(catalog);
    binder.bind(CacheFactory.class).toInstance(new NearsideCacheFactory());
  }

  @Provides
  @Singleton
  HiveMetadataFactory createMetadataFactory(Injector injector, ExtendedHiveMetastore metastore)
      throws ReflectiveOperationException {
    return PrestoInternals.createMetadataFactory(
        injector, new InvalidatingMetastore(metastore, catalog.getConnectorCache()));
  }

  @Provides
  @Singleton
  DirectoryLister createDirectoryLister(
      @ForCachingDirectoryLister DirectoryLister delegate, HiveClientConfig config) {
    return new NearsideDirectoryLister(delegate, config, catalog, transactions);
  }

  @Provides
  @Singleton
  OrcFileTailSource createOrcFileTailSource(OrcCacheConfig config, MBeanExporter exporter) {
    return new VersionedOrcFileTailSource(hiveModule.createOrcFileTailSource(config, exporter));
  }

  @Provides
  @Singleton
  StripeMetadataSourceFactory createStripeMetadataSourceFactory(
      OrcCacheConfig config, MBeanExporter exporter) {
    return VersionedStripeMetadataSource.wrapFactory(
        hiveModule.createStripeMetadataSourceFactory(config, exporter));
  }

  @Provides
  @Singleton
  ParquetMetadataSource createParquetMetadataSource(
      ParquetCacheConfig config, MBeanExporter exporter) {
    return new VersionedParquetMetadataSource(
        hiveModule.createParquetMetadataSource(config, exporter));
  }
}
