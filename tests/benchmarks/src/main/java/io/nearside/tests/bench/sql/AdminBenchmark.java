package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.bench.latency.CliLatencies;
import io.nearside.tests.bench.latency.LatencyReport;
import io.nearside.tests.bench.latency.SqlLatencies;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;

/** Measures the system tables, the procedures and the CLI, each at two input sizes. */
public final class AdminBenchmark {
  private static final int DEFAULT_RUN_COUNT = 15;
  private static final int PRELOAD_RUN_COUNT = 3;
  private static final double PRELOAD_TARGET_SPEEDUP = 0.8;
  private static final int SMALL_TABLE_COUNT = 50;
  private static final int SMALL_GENERATED_TABLE_COUNT = 1_000;
  private static final int LARGE_INPUT_FACTOR = 10;
  private static final int TABLES_PER_QUERY = 25;

  private final BenchmarkCluster cluster;
  private final DataSet data;
  private final Session nearside;
  private final Session builtIn;
  private final LatencyReport report = new LatencyReport();
  private final CliLatencies cliLatencies = new CliLatencies(report);
  private final SqlLatencies sqlLatencies;
  private int cachedTableCount;

  private AdminBenchmark(BenchmarkCluster cluster, Options options) throws IOException {
    this.cluster = cluster;
    data = new DataSet(options.scale(), "ORC", List.of("nation", "orders"));
    cluster.loadData(data);
    nearside = cluster.openSession(cluster.getNearsideCatalog(), data);
    builtIn = cluster.openSession(cluster.getBuiltInCatalog(), data);
    sqlLatencies =
        new SqlLatencies(report, options.runCount(), nearside::execute, builtIn::execute);
  }

  public static void main(String[] arguments) throws Exception {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    AdminBenchmark benchmark;
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      benchmark = new AdminBenchmark(cluster, options);
      for (int factor : List.of(1, LARGE_INPUT_FACTOR)) {
        benchmark.measureSystemTables(factor * SMALL_TABLE_COUNT);
        benchmark.measurePreloads(factor);
        benchmark.measureDirectoryCommands();
      }
    }
    for (int factor : List.of(1, LARGE_INPUT_FACTOR)) {
      benchmark.cliLatencies.measurePolicyCommands(
          options.workDirectory(), factor * SMALL_GENERATED_TABLE_COUNT);
    }
    System.out.printf("%s%n%n%s%n", options.formatHeading("Administration"), benchmark.report);
  }

  private void measureSystemTables(int tableCount) throws Exception {
    PROGRESS.printf("Timing the system tables with %s tables%n", tableCount);
    addCachedTables(tableCount);
    String input = tableCount + " tables";
    sqlLatencies.measureSystemTables(
        input, List.of("cache_nodes", "cache_disks"), "system.runtime.nodes");
    sqlLatencies.measureSystemTables(
        input,
        List.of("cache_tables", "cache_advice", "cache_sizing"),
        "information_schema.tables");
    sqlLatencies.measureInvalidation(input, data.getSchemaName(), "t0");
  }

  /** Creates and reads small tables until there are {@code totalTableCount}. */
  private void addCachedTables(int totalTableCount) throws IOException {
    List<String> tables =
        IntStream.range(cachedTableCount, totalTableCount).mapToObj("t%s"::formatted).toList();
    for (String table : tables) {
      cluster.getLoader().loadCopies(data, table, "nation", 1);
    }
    cluster.makeFilesCold(data.getDirectory());
    for (List<String> batch : Lists.partition(tables, TABLES_PER_QUERY)) {
      String sql =
          batch.stream()
              .map("SELECT max(n_name) FROM %s"::formatted)
              .collect(joining(" UNION ALL "));
      List.of(nearside, nearside, builtIn).forEach(session -> session.execute(sql));
    }
    cachedTableCount = totalTableCount;
  }

  private void measurePreloads(int copyCount) throws Exception {
    String table = "copies_" + copyCount;
    cluster.getLoader().loadCopies(data, table, "orders", copyCount);
    String directory = data.getDirectory() + "/" + table;
    String input =
        "%.0f MB of ORC".formatted(cluster.getHdfs().getFiles().getTotalSizeBytes(directory) / 1e6);
    PROGRESS.println("Timing preloads of " + input);
    String preloadSql =
        "SELECT * FROM TABLE(system.cache_preload('%s', '%s'))"
            .formatted(data.getSchemaName(), table);
    String scanSql = Query.aggregateAllColumns(builtIn, "max", table);
    for (boolean fillsColumns : List.of(false, true)) {
      Session session = nearside.with("nearside.scan_cache_enabled", String.valueOf(fillsColumns));
      String name = fillsColumns ? "cache_preload" : "cache_preload, file bytes alone";
      report.compareOperations(
          new Workload(SqlLatencies.PROCEDURES_SECTION, name, input)
              .withTarget(PRELOAD_TARGET_SPEEDUP),
          PRELOAD_RUN_COUNT,
          () -> {
            cluster.waitUntilIdle(cluster.getNearsideCatalog());
            cluster.makeFilesCold(directory);
          },
          () -> session.execute(preloadSql),
          "Built-in, a first scan",
          () -> builtIn.execute(scanSql));
    }
  }

  private void measureDirectoryCommands() throws Exception {
    long usedBytes =
        cluster.waitUntilIdle(cluster.getNearsideCatalog()).getTotal("disk_used_bytes");
    cliLatencies.measureDirectoryCommands(
        "%.1f GB".formatted(usedBytes / 1e9),
        cluster.getCacheDirectory(cluster.getNearsideCatalog()),
        cluster.getCacheDirectory(cluster.getBuiltInCatalog()));
  }
}
