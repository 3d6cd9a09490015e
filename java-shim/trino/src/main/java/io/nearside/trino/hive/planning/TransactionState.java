package io.nearside.trino.hive.planning;

import com.google.common.base.Suppliers;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.connector.TransactionTracker;
import io.nearside.bridge.metadata.ListingRequest;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.trino.catalog.CatalogCache;
import io.trino.metastore.Partition;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.security.ConnectorIdentity;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** The cache-related state of one Hive transaction. This class is thread-safe. */
final class TransactionState {
  private final MetadataCache metadataCache;
  private final TransactionTracker tracker;
  private final Optional<NotificationLogFollower> logFollower;
  private final String identityHash;
  private final Map<SchemaTableName, TransactionTableInfo> tables = new ConcurrentHashMap<>();

  /**
   * Whether the caches reflect all events from before the current query. It is evaluated once per
   * query.
   */
  private volatile BooleanSupplier isCaughtUp;

  private volatile boolean hasWrites;
  private volatile CacheMode cacheMode = CacheMode.AUTO;

  TransactionState(
      CatalogCache catalog,
      Optional<NotificationLogFollower> logFollower,
      ConnectorIdentity identity) {
    this.logFollower = logFollower;
    metadataCache = catalog.getMetadataCache();
    tracker = new TransactionTracker(catalog.connectorCache());
    identityHash = catalog.storageAccess().hashIdentity(identity);
    isCaughtUp = memoizeCatchUp(logFollower);
  }

  TransactionTracker getTracker() {
    return tracker;
  }

  TransactionTableInfo getTableInfo(SchemaTableName tableName) {
    return tables.computeIfAbsent(tableName, _ -> new TransactionTableInfo());
  }

  void beginQuery(CacheMode cacheMode) {
    this.cacheMode = cacheMode;
    isCaughtUp = memoizeCatchUp(logFollower);
  }

  /**
   * Disables the metastore cache for the rest of the transaction, because conflict checks need
   * current objects.
   */
  void recordWrite() {
    hasWrites = true;
  }

  boolean mayUseListingCache(SchemaTableName tableName) {
    return isListingCacheEnabled(tableName) && mayUseCaches();
  }

  boolean mayUseMetastoreCache(SchemaTableName tableName) {
    return !hasWrites
        && !metadataCache.isTableExcluded(tableName.getSchemaName(), tableName.getTableName())
        && mayUseCaches();
  }

  /** Returns whether the rules allow the listings of {@code tableName} to be cached. */
  boolean isListingCacheEnabled(SchemaTableName tableName) {
    return metadataCache.isListingCached(tableName.getSchemaName(), tableName.getTableName());
  }

  /** Returns whether the current query may add entries to the caches. */
  boolean mayAdmit() {
    return cacheMode != CacheMode.READ_ONLY;
  }

  void recordPartitions(
      SchemaTableName tableName, Map<String, Optional<Partition>> partitionsByName) {
    TransactionTableInfo tableInfo = getTableInfo(tableName);
    boolean recordsLocations = isListingCacheEnabled(tableName);
    partitionsByName.forEach((name, result) ->
        result.ifPresent(
            partition -> tableInfo.recordPartition(name, partition, recordsLocations)));
  }

  ListingRequest describeDirectory(SchemaTableName tableName, String location) {
    return new ListingRequest(
        tableName.getSchemaName(),
        tableName.getTableName(),
        getTableInfo(tableName).getPartitionName(location),
        location,
        identityHash,
        mayAdmit());
  }

  private boolean mayUseCaches() {
    return cacheMode != CacheMode.OFF && isCaughtUp.getAsBoolean();
  }

  private static BooleanSupplier memoizeCatchUp(Optional<NotificationLogFollower> logFollower) {
    return Suppliers.memoize(() -> logFollower.map(NotificationLogFollower::catchUp).orElse(true))
        ::get;
  }
}
