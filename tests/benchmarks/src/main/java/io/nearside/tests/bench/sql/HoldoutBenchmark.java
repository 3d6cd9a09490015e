package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;

/**
 * Measures TPC-DS on the web and catalog channels, at two scales, on Hive and Iceberg.
 *
 * <p>Never tune Nearside on these queries. They show whether the speedups of the other benchmarks
 * generalize.
 */
public final class HoldoutBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final double TARGET_SPEEDUP = 2;
  private static final List<Query> QUERIES =
      Stream.of(12, 15, 20, 32, 45, 62, 86, 92, 99).map(Query::loadTpcds).toList();
  private static final List<String> TABLES =
      List.of(
          "call_center",
          "customer",
          "customer_address",
          "date_dim",
          "household_demographics",
          "item",
          "ship_mode",
          "time_dim",
          "warehouse",
          "web_page",
          "web_site",
          "web_sales",
          "catalog_sales");

  private HoldoutBenchmark() {}

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options, Plugin.ICEBERG, Plugin.TPCDS)) {
      System.out.println(options.formatHeading("Holdout queries"));
      TestStorage storage = cluster.getStorage();
      // The larger scale runs first, so the JIT compiler is warm before the shorter queries.
      for (String scaleFactor : List.of("2", "0.2")) {
        BigDecimal scale = options.scale().multiply(new BigDecimal(scaleFactor));
        DataSet hiveData =
            new DataSet(BenchmarkCluster.TPCDS_GENERATOR, scale, "ORC", "ZSTD", TABLES);
        cluster.loadAndAnalyzeData(hiveData);
        reportSpeedup(
            SpeedupReporter.HIVE_SECTION,
            hiveData,
            SpeedupReporter.createAgainstTunedBuiltIn(
                cluster, storage::newHiveCatalog, options.runCount()));
        DataSet icebergData = copyToIceberg(cluster, hiveData);
        reportSpeedup(
            SpeedupReporter.ICEBERG_SECTION,
            icebergData,
            SpeedupReporter.createAgainstTunedBuiltIn(
                cluster, name -> storage.newIcebergCatalog("iceberg_" + name), options.runCount()));
      }
    }
  }

  private static void reportSpeedup(String section, DataSet data, SpeedupReporter reporter)
      throws IOException {
    reporter.warmUp(data, QUERIES, 1);
    reporter.reportTotal(
        new Workload(section, "TPC-DS web and catalog", "scale " + data.scale())
            .withTarget(TARGET_SPEEDUP)
            .includeInChart(),
        data,
        QUERIES);
  }

  /** The copies have Iceberg's default format and codec. */
  private static DataSet copyToIceberg(BenchmarkCluster cluster, DataSet hiveData) {
    DataSet data = new DataSet(hiveData.generator(), hiveData.scale(), "PARQUET", "ZSTD", TABLES);
    Session session =
        cluster.openSession(cluster.getStorage().newIcebergCatalog("iceberg_loader"), data);
    session.execute("CREATE SCHEMA " + data.getSchemaName());
    for (String table : TABLES) {
      session.execute(
          "CREATE TABLE %s WITH (location = '%s') AS TABLE loader.%s.%1$s"
              .formatted(
                  table,
                  cluster.getHdfs().getUri(data.getDirectory() + "/" + table),
                  hiveData.getSchemaName()));
    }
    return data;
  }
}
