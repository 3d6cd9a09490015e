package io.nearside.trino.system;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Comparators;
import io.airlift.json.JsonCodec;
import io.airlift.log.Logger;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.metadata.Preload;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Submits queries on the coordinator, one at a time, because a query is the only way for a plugin
 * to reach the workers. The queries preload new partitions, and collect the workers' statistics for
 * the advisor.
 */
public final class BackgroundQueryRunner implements AutoCloseable {
  private static final Logger log = Logger.get(BackgroundQueryRunner.class);
  private static final JsonCodec<String> STRING_CODEC = JsonCodec.jsonCodec(String.class);

  private static final Duration PRELOAD_INTERVAL = Duration.ofSeconds(1);

  // The delay between statistics queries doubles from the minimum to the maximum, because the
  // workers of a new cluster join gradually.
  private static final Duration MIN_STATISTICS_DELAY = Duration.ofSeconds(2);
  private static final Duration MAX_STATISTICS_DELAY = Duration.ofHours(1);

  /**
   * A statistics query that fails after a shorter delay is not logged, as the server may still be
   * starting.
   */
  private static final Duration MIN_LOGGED_DELAY = Duration.ofMinutes(1);

  private final String qualifiedSchemaName;
  private final NearsideCache cache;
  private final CoordinatorClient client;
  private final ScheduledExecutorService executor =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("nearside-queries").factory());

  /** Starts submitting queries. This object takes ownership of {@code client}. */
  @SuppressWarnings("FutureReturnValueIgnored") // runPreload handles its failures.
  public BackgroundQueryRunner(String catalogName, NearsideCache cache, CoordinatorClient client) {
    this.cache = cache;
    this.client = client;
    qualifiedSchemaName = SqlNames.quoteIdentifier(catalogName) + "." + SqlNames.SYSTEM_SCHEMA;
    executor.scheduleWithFixedDelay(
        () -> cache.getMetadataCache().pollPreload().ifPresent(this::runPreload),
        PRELOAD_INTERVAL.toMillis(),
        PRELOAD_INTERVAL.toMillis(),
        TimeUnit.MILLISECONDS);
    scheduleStatisticsQuery(MIN_STATISTICS_DELAY);
  }

  @Override
  public void close() {
    executor.shutdownNow();
    client.close();
  }

  private void runPreload(Preload preload) {
    String columns =
        preload.getColumns().isEmpty()
            ? "NULL"
            : preload.getColumns().stream()
                .map(SqlNames::quoteLiteral)
                .collect(joining(", ", "ARRAY[", "]"));
    String arguments =
        "schema_name => %s, table_name => %s, partition_name => %s, columns => %s"
            .formatted(
                SqlNames.quoteLiteral(preload.getSchema()),
                SqlNames.quoteLiteral(preload.getTable()),
                SqlNames.quoteLiteral(preload.getPartition()),
                columns);
    try {
      client.executeQuery(
          "SELECT * FROM TABLE(%s.cache_preload(%s, if_admitted => true))"
              .formatted(qualifiedSchemaName, arguments),
          "nearside-preload");
      cache.getMetadataCache().recordPreload(true);
    } catch (IOException | RuntimeException e) {
      // The names come from the metastore. Escape them, so that they cannot forge log lines.
      log.warn(
          "Cannot preload %s through nearside.preload-url: %s", STRING_CODEC.toJson(arguments), e);
      cache.getMetadataCache().recordPreload(false);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // runStatisticsQuery handles its failures.
  private void scheduleStatisticsQuery(Duration delay) {
    executor.schedule(() -> runStatisticsQuery(delay), delay.toMillis(), TimeUnit.MILLISECONDS);
  }

  private void runStatisticsQuery(Duration previousDelay) {
    try {
      collectClusterStatistics();
    } catch (IOException | RuntimeException e) {
      if (previousDelay.compareTo(MIN_LOGGED_DELAY) >= 0) {
        log.warn("Cannot read cache_nodes through nearside.preload-url: %s", e);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      return;
    }
    scheduleStatisticsQuery(Comparators.min(previousDelay.multipliedBy(2), MAX_STATISTICS_DELAY));
  }

  private void collectClusterStatistics() throws IOException, InterruptedException {
    List<String> counterNames = cache.getClusterCounterNames();
    String sql =
        "SELECT sum(IF(ring_share > 0, greatest(disk_max_bytes, memory_max_bytes), 0)), %s FROM %s.cache_nodes"
            .formatted(
                counterNames.stream().map("sum(%s)"::formatted).collect(joining(", ")),
                qualifiedSchemaName);
    Iterator<@Nullable Object> sums =
        client.executeQuery(sql, "nearside-advisor").getFirst().iterator();
    long capacityBytes = toLong(sums.next());
    Map<String, Long> counters = new HashMap<>();
    counterNames.forEach(name -> counters.put(name, toLong(sums.next())));
    cache.updateClusterStatistics(capacityBytes, counters);
  }

  private static long toLong(@Nullable Object sum) {
    return sum instanceof Number number ? number.longValue() : 0;
  }
}
