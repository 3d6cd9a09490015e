package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Measures the overhead of an empty cache and of filling columns, relative to no cache. */
public final class ColdBenchmark {
  static final double MAX_COLD_TIME_RATIO = 1.1;
  private static final double MAX_COLD_BYTES_RATIO = 1.25;
  static final double MAX_FILLING_TIME_RATIO = 1.5;
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final int WARM_UP_ROUND_COUNT = 2;
  private static final List<Query> QUERIES =
      List.of(
          Query.ONE_NARROW_COLUMN,
          new Query("two narrow columns", "SELECT max(l_tax), min(l_linenumber) FROM lineitem"),
          Query.TEXT_SEARCH,
          Query.loadTpch(1),
          Query.loadTpch(6),
          Query.loadTpch(12));

  private final Variant uncached;
  private final Variant nearsideCold;
  private final Variant nearsideFilling;
  private final List<Variant> variants;
  private final Map<String, CostSamples> samplesByLabel = new LinkedHashMap<>();

  private ColdBenchmark(BenchmarkCluster cluster) {
    Catalog smallPages =
        cluster
            .getStorage()
            .newBuiltInCacheCatalog("builtin_small_pages", BenchmarkCluster.DISK_SIZE)
            .with("fs.cache.page-size", "64kB");
    uncached = Variant.createUnprimed("Uncached", cluster.getUncachedCatalog());
    nearsideCold = Variant.createUnprimed("Nearside cold", cluster.getNearsideCatalog());
    nearsideFilling = new Variant("Nearside filling", cluster.getNearsideCatalog(), 1);
    variants =
        List.of(
            uncached,
            Variant.createUnprimed("Built-in cold", cluster.getBuiltInCatalog()),
            Variant.createUnprimed("Built-in cold, 64 kB pages", smallPages),
            nearsideCold,
            nearsideFilling);
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    List<DataSet> dataSets =
        Stream.of("PARQUET", "ORC")
            .map(format -> new DataSet(options.scale(), format, List.of("orders", "lineitem")))
            .toList();
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      ColdBenchmark benchmark = new ColdBenchmark(cluster);
      for (DataSet data : dataSets) {
        cluster.loadData(data);
      }
      benchmark.measureQueries(
          cluster.createComparison(benchmark.variants), dataSets, options.runCount());
      benchmark.printReport(options);
      benchmark.recordResult("first run", benchmark.nearsideCold, MAX_COLD_TIME_RATIO);
      benchmark.recordResult(
          "the run that fills", benchmark.nearsideFilling, MAX_FILLING_TIME_RATIO);
      cluster.keepRunningIfRequested(dataSets.getFirst());
    }
  }

  private void measureQueries(Comparison comparison, List<DataSet> dataSets, int runCount)
      throws IOException {
    for (DataSet data : dataSets) {
      PROGRESS.println("Warming up on " + data.format());
      comparison.warmUpFromCold(data, QUERIES, Math.min(runCount, WARM_UP_ROUND_COUNT));
      for (Query query : QUERIES) {
        String label = data.format() + ", " + query.label();
        PROGRESS.println("Timing " + label);
        samplesByLabel.put(label, comparison.measureFromCold(data, query, runCount));
      }
    }
  }

  private void printReport(Options options) {
    System.out.println(
        options.formatHeading("Cold queries")
            + " Ratios to the uncached query are in parentheses.");
    printTable("Wall time", QueryCost::wallMillis, QueryCost::formatWallTime);
    printTable("CPU time of the query", QueryCost::cpuMillis, QueryCost::formatCpuTime);
    printTable("Bytes from the DataNode", QueryCost::remoteBytes, QueryCost::formatRemoteBytes);

    MarkdownTable table =
        new MarkdownTable(
            "Query",
            List.of(
                "Cold time, at most " + MAX_COLD_TIME_RATIO,
                "Cold bytes, at most " + MAX_COLD_BYTES_RATIO,
                "Filling time, at most " + MAX_FILLING_TIME_RATIO));
    samplesByLabel.forEach((label, samples) ->
        table.addRow(
            label,
            List.of(
                formatOutcome(
                    getRatio(samples, nearsideCold, QueryCost::wallMillis), MAX_COLD_TIME_RATIO),
                formatOutcome(
                    getRatio(samples, nearsideCold, QueryCost::remoteBytes), MAX_COLD_BYTES_RATIO),
                formatOutcome(
                    getRatio(samples, nearsideFilling, QueryCost::wallMillis),
                    MAX_FILLING_TIME_RATIO))));
    System.out.printf("%n### Nearside relative to uncached%n%n%s%n", table);
  }

  private void printTable(
      String title, ToDoubleFunction<QueryCost> component, Function<QueryCost, String> formatter) {
    MarkdownTable table =
        new MarkdownTable("Query", variants.stream().map(Variant::label).toList());
    samplesByLabel.forEach((label, samples) -> {
      List<String> row = new ArrayList<>();
      for (Variant variant : variants) {
        String ratio =
            variant.equals(uncached)
                ? ""
                : " (%.2f)".formatted(getRatio(samples, variant, component));
        row.add(formatter.apply(samples.getMedian(variant)) + ratio);
      }
      table.addRow(label, row);
    });
    System.out.printf("%n### %s%n%n%s%n", title, table);
  }

  private void recordResult(String name, Variant variant, double maxTimeRatio) throws IOException {
    new Workload(SpeedupReporter.HIVE_SECTION, name, samplesByLabel.size() + " queries")
        .withTarget(1 / maxTimeRatio)
        .recordResult(
            getGeometricMeanSeconds(variant), uncached.label(), getGeometricMeanSeconds(uncached));
  }

  private double getGeometricMeanSeconds(Variant variant) {
    return QueryCost.computeGeometricMean(
            samplesByLabel.values().stream().map(samples -> samples.getMedian(variant)).toList())
        .getWallSeconds();
  }

  private double getRatio(
      CostSamples samples, Variant variant, ToDoubleFunction<QueryCost> component) {
    return samples.getMedian(variant).computeRatio(samples.getMedian(uncached), component);
  }

  private static String formatOutcome(double ratio, double maxRatio) {
    return "%.2f, %s".formatted(ratio, ratio <= maxRatio ? "met" : "MISSED");
  }
}
