package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Measures twenty TPC-DS queries on the store sales tables, on a warm cache. */
public final class TpcdsBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final double TARGET_SPEEDUP = 2;
  private static final List<Query> QUERIES =
      Stream.of(3, 7, 19, 27, 34, 42, 43, 46, 52, 53, 55, 59, 63, 65, 68, 73, 79, 89, 96, 98)
          .map(Query::loadTpcds)
          .toList();
  private static final List<String> TABLES =
      List.of(
          "customer",
          "customer_address",
          "customer_demographics",
          "date_dim",
          "household_demographics",
          "item",
          "promotion",
          "store",
          "time_dim",
          "store_sales");

  private TpcdsBenchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseWithBaselineJarOrExit(arguments, DEFAULT_RUN_COUNT);
    DataSet data =
        new DataSet(BenchmarkCluster.TPCDS_GENERATOR, options.scale(), "PARQUET", "GZIP", TABLES);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options, Plugin.TPCDS)) {
      cluster.loadAndAnalyzeData(data);
      if (options.baselineJar().isPresent()) {
        BuildComparison.compareQuerySuite(cluster, options, "TPC-DS", data, QUERIES);
        return;
      }
      System.out.println(options.formatHeading("TPC-DS"));
      SpeedupReporter reporter =
          SpeedupReporter.createAgainstBuiltIn(
              cluster, cluster.getNearsideCatalog(), options.runCount());
      reporter.warmUp(data, QUERIES, 1);
      reporter.reportTotal(
          new Workload(SpeedupReporter.HIVE_SECTION, "TPC-DS store sales", data.format())
              .withTarget(TARGET_SPEEDUP)
              .includeInChart(),
          data,
          QUERIES);
      cluster.keepRunningIfRequested(data);
    }
  }
}
