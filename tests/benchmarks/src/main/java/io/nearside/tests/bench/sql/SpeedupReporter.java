package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Times warm queries on Nearside and on baselines, prints the speedups, and records the results.
 */
final class SpeedupReporter {
  static final String HIVE_SECTION = "Trino, Hive";
  static final String ICEBERG_SECTION = "Trino, Iceberg";

  private final Variant nearside;
  private final List<Variant> baselines;
  private final String baselineLabel;
  private final Comparison comparison;
  private final int runCount;

  /** For each query, the fastest of {@code baselineCatalogs} counts. */
  SpeedupReporter(
      BenchmarkCluster cluster,
      Catalog nearsideCatalog,
      String baselineLabel,
      List<Catalog> baselineCatalogs,
      int runCount) {
    this.baselineLabel = baselineLabel;
    this.runCount = runCount;
    nearside = Variant.createWarm("Nearside", nearsideCatalog);
    baselines =
        baselineCatalogs.stream()
            .map(catalog -> Variant.createWarm(catalog.name(), catalog))
            .toList();
    comparison =
        cluster.createComparison(Stream.concat(Stream.of(nearside), baselines.stream()).toList());
  }

  /** The baseline is the built-in cache with its defaults. */
  static SpeedupReporter createAgainstBuiltIn(
      BenchmarkCluster cluster, Catalog nearsideCatalog, int runCount) {
    return new SpeedupReporter(
        cluster, nearsideCatalog, "Built-in", List.of(cluster.getBuiltInCatalog()), runCount);
  }

  /**
   * The baselines are the built-in cache with its default page size and with large pages.
   *
   * @param catalogFactory returns an uncached catalog with the given name
   */
  static SpeedupReporter createAgainstTunedBuiltIn(
      BenchmarkCluster cluster, Function<String, Catalog> catalogFactory, int runCount) {
    Function<String, Catalog> builtInFactory =
        catalogFactory.andThen(catalog -> catalog.withBuiltInCache(BenchmarkCluster.DISK_SIZE));
    return new SpeedupReporter(
        cluster,
        BenchmarkCluster.enableNearside(catalogFactory.apply("nearside")),
        "Built-in, tuned",
        List.of(
            builtInFactory.apply("builtin"),
            builtInFactory.apply("builtin_large_pages").with("fs.cache.page-size", "8MB")),
        runCount);
  }

  /** Runs {@code queries} untimed on every variant, to warm up the JIT compiler. */
  void warmUp(DataSet data, List<Query> queries, int roundCount) {
    PROGRESS.println("Warming up");
    queries.forEach(query -> comparison.measureWarm(data, query, 1, roundCount));
  }

  /** Records the total time of {@code queries}. */
  void reportTotal(Workload workload, DataSet data, List<Query> queries) throws IOException {
    CostTable table = measureQueries(workload, data, queries, 1);
    reportSummary(workload, table, table.addSummary("Total", QueryCost::computeTotal));
  }

  /** Records the geometric mean, which gives each query equal weight. */
  void reportGeometricMean(Workload workload, DataSet data, List<Query> queries, int clientCount)
      throws IOException {
    CostTable table = measureQueries(workload, data, queries, clientCount);
    table.addSummary("Total", QueryCost::computeTotal);
    reportSummary(
        workload, table, table.addSummary("Geometric mean", QueryCost::computeGeometricMean));
  }

  private CostTable measureQueries(
      Workload workload, DataSet data, List<Query> queries, int clientCount) {
    PROGRESS.println("Timing " + workload.getTitle());
    CostTable table = new CostTable("Baseline", "Nearside", "Speedup");
    for (Query query : queries) {
      CostSamples samples = comparison.measureWarm(data, query, clientCount, runCount);
      QueryCost fastestBaseline =
          baselines.stream()
              .map(samples::getMedian)
              .min(Comparator.comparingDouble(QueryCost::wallMillis))
              .orElseThrow();
      table.addQuery(query.label(), fastestBaseline, samples.getMedian(nearside));
    }
    return table;
  }

  private void reportSummary(Workload workload, CostTable table, CostTable.Summary summary)
      throws IOException {
    table.printSection("%s (baseline: %s)".formatted(workload.getTitle(), baselineLabel));
    workload.recordResult(
        summary.second().getWallSeconds(), baselineLabel, summary.first().getWallSeconds());
  }
}
