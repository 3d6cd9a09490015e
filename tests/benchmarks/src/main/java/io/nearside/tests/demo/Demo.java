package io.nearside.tests.demo;

import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.sql.BenchmarkCluster;
import io.nearside.tests.bench.sql.Comparison;
import io.nearside.tests.bench.sql.CostSamples;
import io.nearside.tests.bench.sql.LogSearch;
import io.nearside.tests.bench.sql.Options;
import io.nearside.tests.bench.sql.Query;
import io.nearside.tests.bench.sql.Variant;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.io.PrintStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Starts a cluster, loads TPC-H and a table of logs, and compares a few queries across the caches.
 */
public final class Demo {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final List<Query> TPCH_QUERIES =
      List.of(Query.ONE_NARROW_COLUMN, Query.loadTpch(6), Query.loadTpch(14));

  private Demo() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    run(Options.parseOrExit(arguments, DEFAULT_RUN_COUNT), System.out);
  }

  static void run(Options options, PrintStream output) throws IOException, InterruptedException {
    DataSet data = new DataSet(options.scale(), "PARQUET", DataSet.ALL_TABLES);
    try (BenchmarkCluster cluster =
        BenchmarkCluster.start(options, output, Hdfs.Route.DIRECT, UnaryOperator.identity())) {
      List<Variant> variants =
          List.of(
              Variant.createUnprimed("Uncached", cluster.getUncachedCatalog()),
              Variant.createUnprimed("Built-in cold", cluster.getBuiltInCatalog()),
              Variant.createWarm("Built-in warm", cluster.getBuiltInCatalog()),
              Variant.createUnprimed("Nearside cold", cluster.getNearsideCatalog()),
              Variant.createWarm("Nearside warm", cluster.getNearsideCatalog()));
      cluster.loadData(data);
      DataSet logs = LogSearch.loadTable(cluster, options.scale());
      Map<Query, DataSet> queries = new LinkedHashMap<>();
      TPCH_QUERIES.forEach(query -> queries.put(query, data));
      LogSearch.MAIN_FILTERS.forEach(filter -> queries.put(filter.withNewLiterals(), logs));
      Comparison comparison = cluster.createComparison(variants);
      // Other settings disable the optimizing compiler, so a warm-up would not make the times
      // meaningful.
      if (options.jitMode() == JitMode.FULL_SPEED) {
        output.println("Warming up the JVMs");
        for (Map.Entry<Query, DataSet> entry : queries.entrySet()) {
          comparison.measureFromCold(entry.getValue(), entry.getKey(), 1);
        }
      }

      MarkdownTable table =
          new MarkdownTable("Query", variants.stream().map(Variant::label).toList());
      for (Map.Entry<Query, DataSet> entry : queries.entrySet()) {
        Query query = entry.getKey();
        output.println("Timing " + query.label());
        CostSamples samples =
            comparison.measureFromCold(entry.getValue(), query, options.runCount());
        table.addRow(
            query.label(),
            variants.stream()
                .map(samples::getMedian)
                .map(cost -> "%s, %8s".formatted(cost.formatWallTime(), cost.formatRemoteBytes()))
                .toList());
      }
      output.printf(
          """

          Time, and bytes read from HDFS by the DataNode's own count (medians of %d runs):

          %s

          "Built-in" is Trino's own cache. HDFS is on this machine, so a remote read costs far less
          time here than over a network.
          """,
          options.runCount(), table);
      cluster.keepRunningIfRequested(data);
    }
  }
}
