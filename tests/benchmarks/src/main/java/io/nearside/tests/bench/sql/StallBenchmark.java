package io.nearside.tests.bench.sql;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Stopwatch;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.StallableVolume;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Measures queries whose cached data is on two disks, one of which hangs and then recovers. */
public final class StallBenchmark {
  private static final int DEFAULT_RUN_COUNT = 5;

  private StallBenchmark() {}

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options);
        StallableVolume volume = new StallableVolume(options.workDirectory().resolve("volume"))) {
      System.out.println(options.formatHeading("One of two disks stalled"));
      reportStall(cluster, volume, options);
    }
  }

  private static void reportStall(BenchmarkCluster cluster, StallableVolume volume, Options options)
      throws IOException {
    DataSet data = Dashboard.loadBigTable(cluster, options.scale(), 5);
    // The memory tier is small, so that hits come from the disks.
    Catalog catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("nearside")
            .with("nearside.memory-size", "64MB")
            .with(
                "fs.cache.directories",
                volume.getMountPoint() + "," + options.workDirectory().resolve("healthy"))
            .with("fs.cache.max-sizes", "4GB,4GB");
    Variant uncached = Variant.createUnprimed("Uncached", cluster.getUncachedCatalog());
    Variant primed = Variant.createWarm("Nearside", catalog);
    Variant unprimed = Variant.createUnprimed("Nearside", catalog);
    Session session = cluster.openSession(catalog, data);
    cluster
        .createComparison(List.of(uncached, unprimed))
        .warmUpFromCold(data, Dashboard.BIG_TABLE_QUERIES, 2);

    // Each query gets a new comparison, so the stalled runs repeat literals of the healthy runs.
    Map<Query, QueryCost> healthyCosts = new HashMap<>();
    for (Query query : Dashboard.BIG_TABLE_QUERIES) {
      healthyCosts.put(
          query,
          cluster
              .createComparison(List.of(uncached, primed))
              .measureWarm(data, query, 1, options.runCount())
              .getMedian(primed));
    }

    volume.stall();
    Duration firstQueryTime =
        session.execute(Query.TEXT_SEARCH.getSql(0).replace("lineitem", "big")).wallTime();
    waitForDiskState(session, "hung");
    MarkdownTable table =
        new MarkdownTable(
            "Query",
            List.of(
                "Uncached",
                "Uncached, worst",
                "Both disks",
                "Stalled, median",
                "Stalled, worst",
                "Worst / uncached"));
    for (Query query : Dashboard.BIG_TABLE_QUERIES) {
      CostSamples samples =
          cluster
              .createComparison(List.of(uncached, unprimed))
              .measureWarm(data, query, 1, options.runCount());
      QueryCost slowest = samples.getSlowest(unprimed);
      table.addRow(
          query.label(),
          List.of(
              samples.getMedian(uncached).formatWallTime(),
              samples.getSlowest(uncached).formatWallTime(),
              requireNonNull(healthyCosts.get(query)).formatWallTime(),
              samples.getMedian(unprimed).formatWallTime(),
              slowest.formatWallTime(),
              "%.2f"
                  .formatted(
                      slowest.computeRatio(samples.getMedian(uncached), QueryCost::wallMillis))));
    }

    volume.resume();
    Stopwatch recoveryTime = Stopwatch.createStarted();
    waitForDiskState(session, "healthy");
    System.out.printf(
        "%n%s%n%nThe target is 1.2. The first query during the stall took %d ms. The disk was back in service %s after the stall ended.%n",
        table, firstQueryTime.toMillis(), recoveryTime);
  }

  private static void waitForDiskState(Session session, String expectedState) {
    Await.waitUntil(
        "the disk is " + expectedState,
        () ->
            session
                .execute("SELECT state FROM system.cache_disks WHERE directory LIKE '%mount'")
                .getOnlyValue()
                .equals(expectedState));
  }
}
