package io.nearside.tests.bench.sql;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;

/**
 * Measures a dashboard whose columns are about ten times the memory size, so its hits come from
 * disk.
 */
public final class MemoryBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final String MEMORY_SIZE = "64MB";

  private MemoryBenchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.println(options.formatHeading("Dashboard in " + MEMORY_SIZE + " of memory"));
      DataSet data = Dashboard.loadOnHdfs(cluster, options.scale(), "GZIP");
      Catalog catalog = cluster.getNearsideCatalog().with("nearside.memory-size", MEMORY_SIZE);
      SpeedupReporter reporter =
          SpeedupReporter.createAgainstBuiltIn(cluster, catalog, options.runCount());
      reporter.warmUp(data, Dashboard.QUERIES, Dashboard.WARM_UP_ROUND_COUNT);
      long columnBytes = cluster.waitUntilIdle(catalog).getTotal("decoded_fill_bytes");
      System.out.printf("The queries' columns occupy %.0f MB.%n", columnBytes / 1e6);
      reporter.reportGeometricMean(
          Dashboard.createWorkload(
              SpeedupReporter.HIVE_SECTION,
              "new literals, from disk",
              Dashboard.NEW_LITERALS_TARGET),
          data,
          Dashboard.QUERIES,
          1);
      reporter.reportGeometricMean(
          Dashboard.createWorkload(
              SpeedupReporter.HIVE_SECTION, "repeated, from disk", Dashboard.REPEATED_TARGET),
          data,
          Dashboard.REPEATED_QUERIES,
          1);
      cluster.keepRunningIfRequested(data);
    }
  }
}
