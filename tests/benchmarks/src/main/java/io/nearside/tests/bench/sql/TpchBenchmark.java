package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;

/** Measures all TPC-H queries on a warm cache, and the size of the tables' decoded columns. */
public final class TpchBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final double TARGET_SPEEDUP = 1.5;
  private static final List<Query> QUERIES = Query.loadAllTpch();

  private TpchBenchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseWithBaselineJarOrExit(arguments, DEFAULT_RUN_COUNT);
    DataSet parquetData = new DataSet(options.scale(), "PARQUET", DataSet.ALL_TABLES);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      cluster.loadAndAnalyzeData(parquetData);
      if (options.baselineJar().isPresent()) {
        BuildComparison.compareQuerySuite(cluster, options, "TPC-H", parquetData, QUERIES);
      } else {
        compareCaches(cluster, options, parquetData);
        reportColumnSizes(cluster, parquetData);
        cluster.keepRunningIfRequested(parquetData);
      }
    }
  }

  private static void compareCaches(BenchmarkCluster cluster, Options options, DataSet parquetData)
      throws IOException {
    System.out.println(options.formatHeading("TPC-H"));
    DataSet orcData = new DataSet(options.scale(), "ORC", DataSet.ALL_TABLES);
    cluster.loadAndAnalyzeData(orcData);
    SpeedupReporter reporter =
        SpeedupReporter.createAgainstBuiltIn(
            cluster, cluster.getNearsideCatalog(), options.runCount());
    reporter.warmUp(parquetData, QUERIES, 1);
    for (DataSet data : List.of(parquetData, orcData)) {
      reporter.reportTotal(
          new Workload(SpeedupReporter.HIVE_SECTION, "TPC-H", data.format())
              .withTarget(TARGET_SPEEDUP)
              .includeInChart(),
          data,
          QUERIES);
    }
  }

  private static void reportColumnSizes(BenchmarkCluster cluster, DataSet data) throws IOException {
    cluster.makeFilesCold(data.getDirectory());
    Catalog catalog = cluster.getNearsideCatalog();
    Session session = cluster.openSession(catalog, data);
    MarkdownTable table = new MarkdownTable("Table", List.of("Files kB", "Columns kB", "Ratio"));
    for (String tableName : data.tables()) {
      String sql = Query.aggregateAllColumns(session, "count", tableName);
      // The second run fills the columns.
      session.execute(sql);
      CacheNodes.Snapshot before = cluster.waitUntilIdle(catalog);
      session.execute(sql);
      long columnBytes = cluster.waitUntilIdle(catalog).getIncrease("decoded_fill_bytes", before);
      long fileBytes =
          cluster.getHdfs().getFiles().getTotalSizeBytes(data.getDirectory() + "/" + tableName);
      table.addRow(
          tableName,
          List.of(
              "%,.0f".formatted(fileBytes / 1e3),
              "%,.0f".formatted(columnBytes / 1e3),
              "%.2f".formatted((double) columnBytes / fileBytes)));
    }
    System.out.printf(
        "%n### Decoded columns against gzip Parquet (target: at most 2)%n%n%s%n", table);
  }
}
