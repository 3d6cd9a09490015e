package io.nearside.tests.bench.sql;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Measures the cost that tiny ORC stripes and the footers of wide files add to a narrow scan. */
public final class FootersBenchmark {
  private static final int DEFAULT_RUN_COUNT = 9;
  private static final List<String> TINY_STRIPE_THRESHOLDS = List.of("8MB", "1MB", "1B");
  private static final int WIDE_COLUMN_COUNT = 1_000;
  private static final int ROW_GROUP_COUNT = 10;
  private static final int ROWS_PER_GROUP = 2_000;

  private final BenchmarkCluster cluster;
  private final DataSet data;
  private final Session writerSession;
  private final Interleaver interleaver = new Interleaver();

  /** The number of timed rounds, and also of warm-up rounds. */
  private final int runCount;

  private record ColdAndWarmCost(QueryCost cold, QueryCost warm) {}

  private FootersBenchmark(BenchmarkCluster cluster, Options options) throws IOException {
    this.cluster = cluster;
    runCount = options.runCount();
    data = new DataSet(options.scale(), "ORC", List.of("lineitem"));
    cluster.loadData(data);
    writerSession = cluster.getLoader().newSession(data).with("task_max_writer_count", "1");
  }

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.println(options.formatHeading("Tiny stripes and wide files"));
      FootersBenchmark benchmark = new FootersBenchmark(cluster, options);
      benchmark.reportTinyStripes();
      benchmark.reportWideFiles();
    }
  }

  /** The threshold is a session property, so all thresholds use the same catalog and files. */
  private void reportTinyStripes() throws IOException {
    MarkdownTable table =
        new MarkdownTable(
            "Stripes",
            TINY_STRIPE_THRESHOLDS.stream()
                .flatMap(threshold -> Stream.of(threshold + ", cached", threshold + ", first run"))
                .toList());
    for (int rowsPerStripe : List.of(200_000, 10_000)) {
      String tableName = "stripes_" + rowsPerStripe;
      createTable(
          writerSession.with(
              "loader.orc_optimized_writer_max_stripe_rows", String.valueOf(rowsPerStripe)),
          tableName,
          "ORC",
          "SELECT * FROM lineitem");
      String sql = "SELECT max(l_linenumber) FROM " + tableName;
      ListMultimap<String, ColdAndWarmCost> costs =
          interleaver.collectSamples(
              TINY_STRIPE_THRESHOLDS,
              runCount,
              runCount,
              threshold -> {
                Session session =
                    openSessionWithoutScanCache()
                        .with("nearside.orc_tiny_stripe_threshold", threshold);
                cluster.makeFilesCold(data.getDirectory() + "/" + tableName);
                return new ColdAndWarmCost(measureQuery(session, sql), measureQuery(session, sql));
              });
      List<String> row = new ArrayList<>();
      for (String threshold : TINY_STRIPE_THRESHOLDS) {
        row.add(formatMedian(Lists.transform(costs.get(threshold), ColdAndWarmCost::warm)));
        row.add(formatMedian(Lists.transform(costs.get(threshold), ColdAndWarmCost::cold)));
      }
      table.addRow("%,d rows".formatted(rowsPerStripe), row);
    }
    System.out.printf(
        "%n### One narrow column, by tiny-stripe threshold: time (CPU)%n%n%s%n", table);
  }

  /**
   * The query reads the same column from the narrow and the wide table, so only the footer differs.
   */
  private void reportWideFiles() throws IOException {
    MarkdownTable table =
        new MarkdownTable("One file", List.of("Built-in", "Nearside, file ranges", "Nearside"));
    Session smallGroupsSession =
        writerSession
            .with("loader.orc_optimized_writer_max_stripe_rows", String.valueOf(ROWS_PER_GROUP))
            .with("loader.parquet_writer_row_group_max_row_count", String.valueOf(ROWS_PER_GROUP))
            .with("loader.collect_column_statistics_on_write", "false")
            .with("task_concurrency", "1");
    List<Session> variants =
        List.of(
            cluster.openSession(cluster.getBuiltInCatalog(), data),
            openSessionWithoutScanCache(),
            cluster.openSession(cluster.getNearsideCatalog(), data));
    for (String format : List.of("PARQUET", "ORC")) {
      for (int columnCount : List.of(1, WIDE_COLUMN_COUNT)) {
        String tableName = format + "_" + columnCount;
        String selectList =
            IntStream.range(0, columnCount)
                .mapToObj(index -> "l_partkey AS c" + index)
                .collect(joining(", "));
        createTable(
            smallGroupsSession,
            tableName,
            format,
            "SELECT %s FROM (SELECT l_partkey FROM lineitem LIMIT %d)"
                .formatted(selectList, ROW_GROUP_COUNT * ROWS_PER_GROUP));
        ListMultimap<Session, QueryCost> costs =
            interleaver.collectSamples(
                variants,
                runCount,
                runCount,
                session -> measureQuery(session, "SELECT max(c0) FROM " + tableName));
        table.addRow(
            "%s, %,d columns".formatted(format, columnCount),
            variants.stream().map(session -> formatMedian(costs.get(session))).toList());
      }
    }
    System.out.printf(
        "%n### One column of %d row groups, warm: time (CPU)%n%n%s%n", ROW_GROUP_COUNT, table);
  }

  private void createTable(Session session, String tableName, String format, String selectSql)
      throws IOException {
    String directory = data.getDirectory() + "/" + tableName;
    session.execute(
        "CREATE TABLE %s %s AS %s"
            .formatted(
                tableName,
                cluster.getStorage().formatHiveProperties(format, directory),
                selectSql));
    cluster.makeFilesCold(directory);
  }

  private Session openSessionWithoutScanCache() {
    return cluster
        .openSession(cluster.getNearsideCatalog(), data)
        .with("nearside.scan_cache_enabled", "false");
  }

  private QueryCost measureQuery(Session session, String sql) {
    QueryCost cost = QueryCost.fromResult(session.execute(sql));
    cluster.waitUntilIdle(cluster.getNearsideCatalog());
    return cost;
  }

  private static String formatMedian(List<QueryCost> costs) {
    QueryCost median = QueryCost.computeMedian(costs);
    return "%s (%.0f)".formatted(median.formatWallTime(), median.cpuMillis());
  }
}
