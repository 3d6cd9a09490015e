package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.DelayingProxy;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * Measures the tail latency of five clients' warm queries, with an idle DataNode and with a slow
 * one.
 */
public final class StragglerBenchmark {
  private static final int DEFAULT_RUN_COUNT = 10;
  private static final int CLIENT_COUNT = 5;
  private static final int WARM_UP_ROUND_COUNT = 3;

  /** Nearside's queries are short, so a stable percentile needs more samples. */
  private static final int NEARSIDE_ROUND_FACTOR = 8;

  private StragglerBenchmark() {}

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster =
        BenchmarkCluster.start(options, PROGRESS, Hdfs.Route.PROXIED, UnaryOperator.identity())) {
      System.out.println(options.formatHeading("A slow DataNode"));
      DataSet data = Dashboard.loadBigTable(cluster, options.scale(), 1);
      Query query = Dashboard.QUERIES.getFirst();
      MarkdownTable table =
          new MarkdownTable("p90 of " + query.label(), List.of("Idle", "Slow", "Slow / idle"));
      for (Catalog catalog :
          List.of(
              cluster.getUncachedCatalog(),
              cluster.getBuiltInCatalog(),
              cluster.getNearsideCatalog())) {
        table.addRow(
            catalog.name(), measureTailLatency(cluster, catalog, data, query, options.runCount()));
      }
      System.out.printf("%n%s%n%nThe target is 1.1.%n", table);
    }
  }

  /** Returns the cells of the report's row for {@code catalog}. */
  private static List<String> measureTailLatency(
      BenchmarkCluster cluster, Catalog catalog, DataSet data, Query query, int runCount) {
    DelayingProxy proxy = cluster.getHdfs().getDataNodeProxy();
    Random random = new Random(0);
    Supplier<Duration> noDelay = () -> Duration.ZERO;
    Supplier<Duration> randomDelay =
        () -> Duration.ofMillis(random.nextInt(10) == 0 ? 1000 : 20 + random.nextInt(80));
    int roundFactor = catalog.isNearside() ? NEARSIDE_ROUND_FACTOR : 1;

    proxy.setDelay(noDelay);
    cluster
        .createComparison(List.of(Variant.createWarm(catalog.name(), catalog)))
        .measureWarm(data, query, CLIENT_COUNT, WARM_UP_ROUND_COUNT * roundFactor);

    Variant variant = Variant.createUnprimed(catalog.name(), catalog);
    Comparison comparison = cluster.createComparison(List.of(variant));
    ListMultimap<Supplier<Duration>, QueryCost> costs = ArrayListMultimap.create();
    new Interleaver()
        .collectSamples(
            List.of(noDelay, randomDelay),
            0,
            runCount * roundFactor,
            delay -> {
              proxy.setDelay(delay);
              return comparison.measureWarm(data, query, CLIENT_COUNT, 1).getCosts(variant);
            })
        .forEach(costs::putAll);

    double idleMillis = QueryCost.computeP90WallMillis(costs.get(noDelay));
    double slowMillis = QueryCost.computeP90WallMillis(costs.get(randomDelay));
    return List.of(
        "%.0f ms".formatted(idleMillis),
        "%.0f ms".formatted(slowMillis),
        "%.2f".formatted(slowMillis / idleMillis));
  }
}
