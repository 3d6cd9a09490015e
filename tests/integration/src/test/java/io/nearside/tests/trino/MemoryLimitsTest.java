package io.nearside.tests.trino;

import static io.nearside.tests.common.TestSettings.IS_STRESS;
import static io.nearside.tests.common.TestSettings.SEED;
import static io.nearside.tests.trino.RandomTable.pickRandom;
import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.lang.Math.max;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TrinoCluster;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests skewed and wide values on a node with 64MB of native memory, under the tightest query
 * limits at which the reference catalog succeeds. {@code NEARSIDE_SEED} selects other tables.
 */
@DisruptiveSqlTest
final class MemoryLimitsTest {
  private static final long MEGABYTE = 1 << 20;
  private static final long BUDGET_BYTES = 64 * MEGABYTE;
  private static final int RUN_COUNT = 5;

  /** The memory usage of Trino's operators varies between runs by less than this margin. */
  private static final long MEMORY_MARGIN_BYTES = 4 * MEGABYTE;

  /** The filters on {@code kind * kind} cannot be pushed down into the connector. */
  private static final List<String> FILTERS =
      List.of("kind = 1", "kind = 0", "kind * kind % 10 = 1", "kind * kind % 10 = 0");

  private static final List<String> AGGREGATES =
      List.of("sum(cardinality(numbers))", "sum(length(text))", "sum(cardinality(pairs))");

  private final SharedCluster cluster;
  private final TrinoCluster trino;
  private final Map<String, CatalogPair> catalogsByConnector;
  private final ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
  private final LongAccumulator peakResidentBytes = new LongAccumulator(Math::max, 0);

  MemoryLimitsTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    trino = cluster.getTrinoCluster();
    Catalog iceberg = cluster.getStorage().newIcebergCatalog("iceberg");
    trino.createCatalog(iceberg);
    catalogsByConnector =
        Map.of(
            "hive", createLimitedCatalog(cluster.getReferenceCatalog()),
            "iceberg", createLimitedCatalog(iceberg));
    var _ = sampler.scheduleWithFixedDelay(this::sampleResidentBytes, 0, 50, MILLISECONDS);
  }

  @AfterEach
  void assertResidentMemoryWithinBudget() {
    sampleResidentBytes();
    assertThat(peakResidentBytes.getThenReset()).isBetween(1L, BUDGET_BYTES + BUDGET_BYTES / 10);
  }

  @AfterAll
  void closeCatalogs() {
    sampler.close();
    catalogsByConnector
        .values()
        .forEach(catalogs -> trino.dropCatalogAndWait(catalogs.nearside().catalog()));
  }

  @ParameterizedTest(name = "{0}, {1}")
  @CsvSource({"hive, parquet, 0 3", "hive, orc, 2", "iceberg, parquet, 1"})
  void skewedValuesSucceedWithinReferenceLimits(
      String connector, String format, String coldFilterIndexes) throws IOException {
    Random random = new Random(SEED + (connector + format).hashCode());
    int interval = random.nextInt(200, 400);
    String table = "skewed_%s_%s".formatted(connector, format);
    CatalogPair catalogs =
        createTable(
            connector,
            table,
            format,
            """
            SELECT id, kind,
              repeat(id, IF(kind = 1, 20000, 1)) AS numbers,
              IF(kind = 1, rpad('', 30000, to_base(id, 36)), to_base(id %% 50, 36)) AS text,
              IF(kind = 1, map(sequence(1, 2000), repeat(id, 2000))) AS pairs
            FROM (SELECT id, IF(id %% %d = %d, 1, 0) AS kind FROM %s)
            """
                .formatted(interval, random.nextInt(interval), generateIds(40_000)));
    String select = "SELECT %s FROM " + table + " WHERE %s";

    // Each filter runs on one uncached column, and then on all columns when they are cached. The
    // cold runs are divided among the tables, except in a stress run.
    List<String> coldFilters =
        IS_STRESS
            ? FILTERS
            : Stream.of(coldFilterIndexes.split(" "))
                .map(Integer::valueOf)
                .map(FILTERS::get)
                .toList();
    for (String filter : coldFilters) {
      catalogs
          .nearside()
          .session()
          .execute("CALL system.cache_invalidate('test', '" + table + "')");
      assertRunsWithinReferenceLimits(
          catalogs, select.formatted(pickRandom(random, AGGREGATES), filter), RUN_COUNT);
    }
    String allColumns = "sum(kind), " + String.join(", ", AGGREGATES);
    assertRunsWithinReferenceLimits(catalogs, select.formatted(allColumns, "true"), 2);
    for (String filter : FILTERS) {
      CacheNodes.Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();
      assertRunsWithinReferenceLimits(catalogs, select.formatted(allColumns, filter), 1);
      assertThat(
              catalogs
                  .nearside()
                  .getCacheNodes()
                  .waitUntilIdle()
                  .getIncrease("column_hits", before))
          .isPositive();
    }
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void hugeValuesThatTheQueryNeverLoadsAreNotLoadedForAFill(String format) throws IOException {
    String table = "clustered_" + format;
    // A single batch of the reader would contain all of the last rows, which total 400MB.
    CatalogPair catalogs =
        createTable(
            "hive",
            table,
            format,
            "SELECT id, repeat(id, IF(id < 39000, 1, 50000)) AS numbers FROM "
                + generateIds(40_000));
    String select = "SELECT max(cardinality(numbers)) FROM " + table + " WHERE ";
    CacheNodes.Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();

    for (String filter : List.of("id * id = 2", "id * id < 400", "id < 25000")) {
      assertRunsWithinReferenceLimits(catalogs, select + filter, RUN_COUNT);
    }

    assertThat(
            catalogs.nearside().getCacheNodes().waitUntilIdle().getIncrease("column_fills", before))
        .isZero();
  }

  @Test
  void fillOfWideColumnsIsNotChargedToItsQuery() throws IOException {
    List<String> columns = IntStream.range(0, 10).mapToObj(index -> "c" + index).toList();
    String value = "substr(to_hex(sha512(to_big_endian_64(id * 10 + %s))), 1, 100) AS c%<s";
    CatalogPair catalogs =
        createTable(
            "hive",
            "wide",
            "parquet",
            "SELECT id, %s FROM %s"
                .formatted(
                    String.join(", ", IntStream.range(0, 10).mapToObj(value::formatted).toList()),
                    generateIds(60_000)));
    String select =
        "SELECT %s FROM wide WHERE "
            .formatted(String.join(", ", columns.stream().map("max(%s)"::formatted).toList()));
    CacheNodes nodes = catalogs.nearside().getCacheNodes();
    CacheNodes.Snapshot before = nodes.waitUntilIdle();

    // Only Trino can evaluate this filter, and it never loads the wide columns.
    assertRunsWithinReferenceLimits(catalogs, select + "bit_count(id, 64) = 60", RUN_COUNT);
    assertThat(nodes.waitUntilIdle().getIncrease("dropped_fills", before)).isZero();

    // Nearside can evaluate this filter, so one fill is attempted. It is dropped, because the
    // columns exceed a quarter of the memory budget.
    assertRunsWithinReferenceLimits(catalogs, select + "id * id = 2", RUN_COUNT);
    assertThat(nodes.waitUntilIdle().getIncrease("dropped_fills", before)).isOne();
  }

  @Test
  void fillThatExceedsBudgetIsDroppedAndCounted() throws IOException {
    CatalogPair catalogs =
        createTable(
            "hive",
            "long_arrays",
            "parquet",
            "SELECT transform(sequence(1, 10000), x -> x * x * (id + 1) * 7919) AS numbers FROM "
                + generateIds(700));
    CacheNodes.Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();

    assertRunsWithinReferenceLimits(catalogs, "SELECT sum(numbers[2]) FROM long_arrays", 3);

    assertThat(
            catalogs
                .nearside()
                .getCacheNodes()
                .waitUntilIdle()
                .getIncrease("dropped_fills", before))
        .isPositive();
  }

  @Test
  void concurrentFillsAndHitsStayWithinTheBudget() throws IOException {
    int columnCount = 8;
    String value = "to_hex(md5(to_big_endian_64(id * 8 + %s))) AS c%<s";
    CatalogPair catalogs =
        createTable(
            "hive",
            "contended",
            "parquet",
            "SELECT id, %s FROM %s"
                .formatted(
                    String.join(
                        ", ", IntStream.range(0, columnCount).mapToObj(value::formatted).toList()),
                    generateIds(150_000)));
    List<String> queries =
        IntStream.range(0, columnCount)
            .mapToObj("SELECT max(c%s) FROM contended"::formatted)
            .toList();
    List<Object> expected =
        queries.stream().map(sql -> catalogs.reference().execute(sql).getOnlyValue()).toList();

    try (ExecutorService clients = Executors.newFixedThreadPool(16)) {
      List<CompletableFuture<QueryResult>> results =
          IntStream.range(0, 64)
              .mapToObj(index -> queries.get(index % columnCount))
              .map(sql ->
                  CompletableFuture.supplyAsync(
                      () -> catalogs.nearside().session().execute(sql), clients))
              .toList();
      for (int index = 0; index < results.size(); index++) {
        assertThat(results.get(index).join().getOnlyValue())
            .isEqualTo(expected.get(index % columnCount));
      }
    }
  }

  private static void assertRunsWithinReferenceLimits(
      CatalogPair catalogs, String sql, int runCount) {
    QueryResult reference = catalogs.reference().execute(sql);
    Session limited =
        catalogs
            .nearside()
            .session()
            .with(
                "query_max_memory_per_node",
                findMemoryLimit(catalogs.reference(), sql, reference) + MEMORY_MARGIN_BYTES + "B")
            .with("query_max_scan_physical_bytes", reference.physicalInputBytes() + "B");
    CacheNodes.Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();
    for (int run = 1; run <= runCount; run++) {
      QueryResult cached = limited.execute(sql);
      assertThat(cached.rows()).as("run %d of %s", run, sql).isEqualTo(reference.rows());
      // Trino checks the scan limit only once a second.
      assertThat(cached.physicalInputBytes())
          .as("physical bytes in run %d of %s", run, sql)
          .isLessThanOrEqualTo(reference.physicalInputBytes());
      assertThat(
              catalogs
                  .nearside()
                  .getCacheNodes()
                  .waitUntilIdle()
                  .getIncrease("internal_errors", before))
          .isZero();
    }
  }

  /**
   * Returns a memory limit at which {@code sql} succeeds on {@code reference}. The peak that Trino
   * reports is sampled, so it can be too low.
   */
  private static long findMemoryLimit(Session reference, String sql, QueryResult unlimited) {
    for (long limit = max(MEGABYTE, unlimited.peakMemoryBytes());
        ;
        limit += max(limit / 4, 2 * MEGABYTE)) {
      try {
        reference.with("query_max_memory_per_node", limit + "B").execute(sql);
        return limit;
      } catch (QueryException e) {
        assertThat(e).hasMessageContaining("exceeded per-node memory limit");
      }
    }
  }

  private CatalogPair createTable(String connector, String table, String format, String select)
      throws IOException {
    CatalogPair catalogs = catalogsByConnector.get(connector);
    if (connector.equals("hive")) {
      cluster.createTable(cluster.newRowGroupWriterSession(1_000_000), table, format, select);
    } else {
      catalogs
          .reference()
          .with("task_concurrency", "1")
          .execute(
              "CREATE TABLE %s WITH (format = '%s', location = '%s') AS %s"
                  .formatted(
                      table,
                      format,
                      cluster.getStorage().getHdfs().getUri(getTableDirectory(table)),
                      select));
    }
    return catalogs;
  }

  private CatalogPair createLimitedCatalog(Catalog reference) {
    Catalog cached =
        reference
            .withName(reference.name() + "_limited")
            .withNearside()
            .withDisk("256MB")
            .with("nearside.memory-size", BUDGET_BYTES + "B");
    trino.createCatalog(cached);
    return new CatalogPair(
        reference,
        trino.newSession().withSchema(reference, SCHEMA),
        cluster.instrumentCatalog(trino, cached));
  }

  private void sampleResidentBytes() {
    peakResidentBytes.accumulate(
        catalogsByConnector
            .get("hive")
            .nearside()
            .getCacheNodes()
            .read()
            .getTotal("memory_resident_bytes"));
  }
}
