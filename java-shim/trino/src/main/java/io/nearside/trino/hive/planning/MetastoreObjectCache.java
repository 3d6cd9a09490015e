package io.nearside.trino.hive.planning;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ImmutableSet;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.trino.catalog.TableNames;
import io.trino.metastore.HiveColumnStatistics;
import io.trino.metastore.HiveMetastore;
import io.trino.metastore.Partition;
import io.trino.metastore.Table;
import io.trino.plugin.hive.HiveMetadata;
import io.trino.plugin.hive.metastore.MetastoreUtil;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.predicate.TupleDomain;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Caches tables, partitions and statistics. An entry is valid while the version that the native
 * {@link MetadataCache} has for its table or partition is unchanged. The values are Trino's
 * objects, so they are on the Java heap.
 */
final class MetastoreObjectCache {
  /** The cache may use the maximum heap size divided by this number. */
  private static final int HEAP_DIVISOR = 20;

  /**
   * Bounds the staleness after a change without an event, such as an edit of the metastore's
   * database.
   */
  private static final Duration MAX_AGE = Duration.ofHours(1);

  /** The partition name in the key of an object that belongs to the whole table. */
  private static final String NO_PARTITION = "";

  // Estimates of heap usage.
  private static final int ENTRY_BYTES = 400;
  private static final int STORAGE_DESCRIPTOR_BYTES = 1500;
  private static final int ELEMENT_BYTES = 250;
  private static final int STRING_OVERHEAD_BYTES = 50;

  private final MetadataCache metadataCache;
  private final Duration statisticsTtl;
  private final boolean assumesCanonicalKeys;
  private final Cache<CacheKey, CacheValue> entries =
      CacheBuilder.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / HEAP_DIVISOR)
          .weigher((CacheKey _, CacheValue entry) -> ENTRY_BYTES + estimateBytes(entry.value()))
          .expireAfterWrite(MAX_AGE)
          .build();

  private enum Kind {
    TABLE,
    PARTITION_NAMES,
    PARTITION,
    STATISTICS
  }

  /** {@code parameters} holds every other input that affects the result. */
  private record Request(
      Optional<String> user, SchemaTableName tableName, Kind kind, Object parameters) {}

  private record CacheKey(Request request, String partitionName) {}

  /**
   * {@code scope} is the key of the table or partition that had {@code version} at {@code
   * loadTimeNanos}.
   */
  private record EntryVersion(TableKey scope, long version, long loadTimeNanos) {}

  private record CacheValue(EntryVersion version, Object value) {}

  /**
   * Statistics expire after {@code statisticsTtl}, because before Hive 4 their updates produce no
   * event.
   */
  MetastoreObjectCache(
      MetadataCache metadataCache, Duration statisticsTtl, boolean assumesCanonicalKeys) {
    this.metadataCache = metadataCache;
    this.statisticsTtl = statisticsTtl;
    this.assumesCanonicalKeys = assumesCanonicalKeys;
  }

  /** Accesses the cache for one transaction, and loads missing objects from its metastore. */
  final class View {
    private final HiveMetastore metastore;
    private final Optional<String> user;
    private final BooleanSupplier mayAdmit;

    /** {@code user} is empty unless the metastore impersonates users. */
    View(HiveMetastore metastore, Optional<String> user, BooleanSupplier mayAdmit) {
      this.metastore = metastore;
      this.user = user;
      this.mayAdmit = mayAdmit;
    }

    Optional<Table> getTable(SchemaTableName tableName) {
      Supplier<Optional<Table>> loader =
          () -> metastore.getTable(tableName.getSchemaName(), tableName.getTableName());
      // With impersonation, this call is the metastore's authorization check. It is never cached,
      // because the notification log does not record revoked permissions.
      return user.isPresent()
          ? loader.get()
          : getOrLoad(new Request(user, tableName, Kind.TABLE, ""), loader);
    }

    Optional<List<String>> getPartitionNames(
        SchemaTableName tableName, List<String> columnNames, TupleDomain<String> filter) {
      // Only this form of the filter is sent to the metastore, so all range filters share one
      // entry.
      Object sentFilter =
          MetastoreUtil.partitionKeyFilterToStringList(columnNames, filter, assumesCanonicalKeys);
      return getOrLoad(
          new Request(user, tableName, Kind.PARTITION_NAMES, sentFilter),
          () ->
              metastore.getPartitionNamesByFilter(
                  tableName.getSchemaName(), tableName.getTableName(), columnNames, filter));
    }

    Map<String, Optional<Partition>> getPartitions(Table table, List<String> partitionNames) {
      // For some file formats, the metastore client copies the table's columns into each partition.
      Request request =
          new Request(
              user, table.getSchemaTableName(), Kind.PARTITION, table.getDataColumns().hashCode());
      return getOrLoadAll(
          request,
          partitionNames,
          missingNames -> metastore.getPartitionsByNames(table, List.copyOf(missingNames)),
          Optional.empty());
    }

    Map<String, HiveColumnStatistics> getTableStatistics(
        SchemaTableName tableName, Set<String> columnNames) {
      return getOrLoad(
          new Request(user, tableName, Kind.STATISTICS, ImmutableSet.copyOf(columnNames)),
          () ->
              metastore.getTableColumnStatistics(
                  tableName.getSchemaName(), tableName.getTableName(), columnNames));
    }

    Map<String, Map<String, HiveColumnStatistics>> getPartitionStatistics(
        SchemaTableName tableName, Set<String> partitionNames, Set<String> columnNames) {
      return getOrLoadAll(
          new Request(user, tableName, Kind.STATISTICS, ImmutableSet.copyOf(columnNames)),
          partitionNames,
          missingNames ->
              metastore.getPartitionColumnStatistics(
                  tableName.getSchemaName(), tableName.getTableName(), missingNames, columnNames),
          Map.of());
    }

    private <V> V getOrLoad(Request request, Supplier<V> loader) {
      return requireNonNull(
          getOrLoadAll(
                  request, List.of(NO_PARTITION), _ -> Map.of(NO_PARTITION, loader.get()), null)
              .get(NO_PARTITION));
    }

    /** {@code defaultValue} is the result for a partition that {@code loader} omits. */
    @SuppressWarnings("unchecked") // All values for one request have the same type.
    private <V> Map<String, V> getOrLoadAll(
        Request request,
        Collection<String> partitionNames,
        Function<Set<String>, Map<String, V>> loader,
        @Nullable V defaultValue) {
      TableKey tableKey = TableNames.toTableKey(request.tableName());
      long maxAgeNanos = (request.kind() == Kind.STATISTICS ? statisticsTtl : MAX_AGE).toNanos();
      long nowNanos = System.nanoTime();
      Map<String, V> values = new LinkedHashMap<>();
      // Versions are read before loading, so that a concurrent change invalidates the loaded value.
      Map<String, EntryVersion> misses = new LinkedHashMap<>();
      for (String partitionName : partitionNames) {
        CacheValue entry = entries.getIfPresent(new CacheKey(request, partitionName));
        TableKey scope =
            entry != null
                ? entry.version().scope()
                : partitionName.isEmpty() ? tableKey : tableKey.withPartition(partitionName);
        long currentVersion =
            request.kind() == Kind.PARTITION_NAMES
                ? metadataCache.getPartitionNamesVersion(tableKey)
                : metadataCache.getVersion(tableKey, scope);
        if (entry != null
            && entry.version().version() == currentVersion
            && nowNanos - entry.version().loadTimeNanos() < maxAgeNanos) {
          values.put(partitionName, (V) entry.value());
        } else {
          misses.put(partitionName, new EntryVersion(scope, currentVersion, nowNanos));
        }
      }
      metadataCache.recordLookups(values.size(), misses.size());
      Map<String, V> loadedValues = misses.isEmpty() ? Map.of() : loader.apply(misses.keySet());
      misses.forEach((partitionName, version) -> {
        V value = requireNonNull(loadedValues.getOrDefault(partitionName, defaultValue));
        values.put(partitionName, value);
        if (mayAdmit.getAsBoolean() && isInvalidatedByEvents(request.kind(), value)) {
          entries.put(new CacheKey(request, partitionName), new CacheValue(version, value));
        }
      });
      return values;
    }
  }

  /** Returns whether every change to {@code value} produces an event that invalidates it. */
  private static boolean isInvalidatedByEvents(Kind kind, Object value) {
    return switch (value instanceof Optional<?> optional ? optional.orElse(null) : value) {
      // A rename can create a missing partition, and its event has only the old name.
      case null -> kind != Kind.PARTITION;
      // The metastore reads the columns of such a table from a schema file.
      case Table table ->
          Stream.of(table.getParameters(), table.getStorage().getSerdeParameters())
              .noneMatch(parameters -> parameters.containsKey(HiveMetadata.AVRO_SCHEMA_URL_KEY));
      default -> true;
    };
  }

  private static int estimateBytes(Object value) {
    return switch (value) {
      case Optional<?> optional -> optional.map(MetastoreObjectCache::estimateBytes).orElse(0);
      case Table table -> estimateBytes(table.getDataColumns(), table.getParameters());
      case Partition partition -> estimateBytes(partition.getColumns(), partition.getParameters());
      case Map<?, ?> statistics -> ELEMENT_BYTES * statistics.size();
      default ->
          ((List<?>) value)
              .stream().mapToInt(name -> STRING_OVERHEAD_BYTES + name.toString().length()).sum();
    };
  }

  private static int estimateBytes(List<?> columns, Map<String, String> parameters) {
    int parameterBytes = parameters.values().stream().mapToInt(String::length).sum();
    return STORAGE_DESCRIPTOR_BYTES
        + ELEMENT_BYTES * (columns.size() + parameters.size())
        + parameterBytes;
  }
}
