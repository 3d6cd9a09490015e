package io.nearside.trino.hive.planning;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import com.google.inject.Inject;
import com.google.inject.Injector;
import com.google.inject.Key;
import io.airlift.json.JsonCodec;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.internals.TrinoInternals;
import io.trino.metastore.HiveMetastore;
import io.trino.metastore.HiveMetastoreFactory;
import io.trino.metastore.MeasuredHiveMetastore;
import io.trino.metastore.RawHiveMetastoreFactory;
import io.trino.metastore.cache.CachingHiveMetastoreConfig;
import io.trino.plugin.hive.HiveConfig;
import io.trino.plugin.hive.HiveMetadataFactory;
import io.trino.plugin.hive.PartitionUpdate;
import io.trino.plugin.hive.TransactionalMetadata;
import io.trino.plugin.hive.TransactionalMetadataFactory;
import io.trino.plugin.hive.fs.DirectoryLister;
import io.trino.plugin.hive.fs.TransactionScopeCachingDirectoryListerFactory;
import io.trino.plugin.hive.metastore.thrift.ThriftMetastoreConfig;
import io.trino.plugin.hive.metastore.thrift.TokenAwareMetastoreClientFactory;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.security.ConnectorIdentity;
import jakarta.annotation.PreDestroy;
import java.util.Map;
import java.util.Optional;

/**
 * Creates Hive's metadata for each transaction, on top of Nearside's metastore and listing caches.
 */
public final class NearsideMetadataFactory implements TransactionalMetadataFactory {
  /**
   * The transaction whose metadata is being created. The delegate factory requests a metastore and
   * a directory lister without identifying the transaction.
   */
  private static final ScopedValue<TransactionState> CURRENT_TRANSACTION =
      ScopedValue.newInstance();

  private final CatalogCache catalog;
  private final HiveMetadataFactory delegate;
  private final JsonCodec<PartitionUpdate> partitionUpdateCodec;
  private final Optional<NotificationLogFollower> logFollower;

  @Inject
  public NearsideMetadataFactory(
      Injector injector, CatalogCache catalog, TrinoInternals internals) {
    this.catalog = catalog;
    partitionUpdateCodec = injector.getInstance(new Key<JsonCodec<PartitionUpdate>>() {});
    logFollower =
        Optional.ofNullable(
                injector.getExistingBinding(Key.get(TokenAwareMetastoreClientFactory.class)))
            .filter(_ -> catalog.usesMetastoreEvents())
            .map(binding ->
                new NotificationLogFollower(
                    new NotificationLog(binding.getProvider().get()), catalog.getMetadataCache()));
    delegate =
        internals.createInstance(
            injector,
            HiveMetadataFactory.class,
            Map.of(
                Key.get(HiveMetastoreFactory.class), createMetastoreFactory(injector),
                Key.get(TransactionScopeCachingDirectoryListerFactory.class),
                    createListerFactory(injector)));
  }

  /**
   * Starts following the notification log, if that is enabled. Throws if the metastore has no log.
   */
  public void start() {
    if (catalog.usesMetastoreEvents()) {
      logFollower
          .orElseThrow(() ->
              new TrinoException(
                  CONFIGURATION_INVALID,
                  CatalogCache.METASTORE_EVENTS_PROPERTY
                      + " requires hive.metastore=thrift: other metastores have no notification log"))
          .start();
    }
  }

  @PreDestroy
  public void stop() {
    logFollower.ifPresent(NotificationLogFollower::close);
  }

  /**
   * Returns what the transaction of {@code metadata}, a result of {@link #create}, has read about a
   * table.
   */
  public static TransactionTableInfo getTableInfo(
      TransactionalMetadata metadata, SchemaTableName tableName) {
    return ((InvalidatingHiveMetadata) metadata).getTableInfo(tableName);
  }

  @Override
  public TransactionalMetadata create(ConnectorIdentity identity, boolean autoCommit) {
    TransactionState transaction = new TransactionState(catalog, logFollower, identity);
    TransactionalMetadata metadata =
        ScopedValue.where(CURRENT_TRANSACTION, transaction)
            .call(() -> delegate.create(identity, autoCommit));
    return new InvalidatingHiveMetadata(metadata, transaction, partitionUpdateCodec);
  }

  private HiveMetastoreFactory createMetastoreFactory(Injector injector) {
    // With the notification log, bypass Trino's shared cache. It expires entries only by time, so
    // it could return an object that an event has invalidated.
    HiveMetastoreFactory delegateFactory =
        logFollower.isEmpty()
            ? injector.getInstance(HiveMetastoreFactory.class)
            : MeasuredHiveMetastore.factory(
                injector.getInstance(
                    Key.get(HiveMetastoreFactory.class, RawHiveMetastoreFactory.class)));
    Optional<MetastoreObjectCache> objectCache =
        logFollower.map(_ ->
            new MetastoreObjectCache(
                catalog.getMetadataCache(),
                injector
                    .getInstance(CachingHiveMetastoreConfig.class)
                    .getStatsCacheTtl()
                    .toJavaTime(),
                injector
                    .getInstance(ThriftMetastoreConfig.class)
                    .isAssumeCanonicalPartitionKeys()));
    return new HiveMetastoreFactory() {
      @Override
      public boolean isImpersonationEnabled() {
        return delegateFactory.isImpersonationEnabled();
      }

      @Override
      public HiveMetastore createMetastore(Optional<ConnectorIdentity> identity) {
        HiveMetastore metastore = delegateFactory.createMetastore(identity);
        Optional<String> user =
            identity.filter(_ -> isImpersonationEnabled()).map(ConnectorIdentity::getUser);
        TransactionState transaction = CURRENT_TRANSACTION.get();
        return new VersionedCachingMetastore(
            metastore,
            transaction,
            objectCache.map(cache -> cache.new View(metastore, user, transaction::mayAdmit)));
      }
    };
  }

  private TransactionScopeCachingDirectoryListerFactory createListerFactory(Injector injector) {
    return new TransactionScopeCachingDirectoryListerFactory(
        injector.getInstance(HiveConfig.class)) {
      @Override
      public DirectoryLister get(DirectoryLister lister) {
        return super.get(
            new NearsideDirectoryLister(
                lister, CURRENT_TRANSACTION.get(), catalog.getMetadataCache()));
      }
    };
  }
}
