package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import com.google.common.collect.ListMultimap;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.Metastore;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.trino.hive.thrift.metastore.Partition;
import io.trino.hive.thrift.metastore.StorageDescriptor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Measures warm, selective queries on a table with many partitions in a Hive Metastore. */
public final class PlanningBenchmark {
  private static final int DEFAULT_RUN_COUNT = 21;
  private static final int DAY_COUNT = 2_000;
  private static final int FILES_PER_DAY = 5;
  private static final int ROWS_PER_FILE = 2_000;
  private static final int TAIL_LATENCY_RUN_COUNT = 200;
  private static final int SHORT_QUERY_WARM_UP_ROUND_COUNT = 100;
  private static final double TARGET_SPEEDUP = 3;

  /** The long queries take seconds, so they get this many times fewer runs. */
  private static final int LONG_QUERY_RUN_DIVISOR = 7;

  private static final LocalDate FIRST_DAY = LocalDate.of(2015, 1, 1);
  private static final Duration ADDED_DELAY = Duration.ofMillis(5);
  private static final String RULES =
      "{\"rules\": [{\"partition_column\": \"dt\", \"sealed_after\": \"2d\"}]}";
  private static final DataSet DATA = new DataSet(BigDecimal.ONE, "PARQUET", List.of());

  private static final Query MONTH_QUERY = createQuery("a month", 30);
  private static final List<Query> SHORT_QUERIES = List.of(createQuery("one day", 1), MONTH_QUERY);
  private static final List<Query> LONG_QUERIES =
      List.of(createQuery("a year", 365), createQuery("all 2,000 days", DAY_COUNT));
  private static final List<Query> QUERIES =
      Stream.concat(SHORT_QUERIES.stream(), LONG_QUERIES.stream()).toList();

  private final BenchmarkCluster cluster;
  private final Metastore metastore;
  private final Hdfs hdfs;
  private final Options options;
  private final Variant nearside;
  private final Variant builtIn;
  private final Variant tuned;

  private PlanningBenchmark(BenchmarkCluster cluster, Metastore metastore, Options options)
      throws IOException {
    this.cluster = cluster;
    this.metastore = metastore;
    this.options = options;
    hdfs = cluster.getHdfs();
    Path rulesFile = Files.writeString(options.workDirectory().resolve("rules.json"), RULES);
    nearside =
        Variant.createWarm(
            "Nearside",
            BenchmarkCluster.enableNearside(metastore.newHiveCatalog("nearside"))
                .with("nearside.metastore-events", true)
                .with("nearside.rules-file", rulesFile));
    builtIn =
        Variant.createWarm(
            "Built-in",
            metastore.newHiveCatalog("builtin").withBuiltInCache(BenchmarkCluster.DISK_SIZE));
    tuned =
        Variant.createWarm(
            "Tuned",
            metastore
                .newHiveCatalog("tuned")
                .withBuiltInCache(BenchmarkCluster.DISK_SIZE)
                .with("hive.file-status-cache-tables", "*")
                .with("hive.file-status-cache-expire-time", "1d")
                .with("hive.metastore-cache-ttl", "1d"));
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster =
            BenchmarkCluster.start(
                options, PROGRESS, Hdfs.Route.PROXIED, UnaryOperator.identity());
        Metastore metastore =
            Metastore.start(
                options.workDirectory().resolve("hive-metastore"),
                options.jitMode(),
                cluster.getHdfs(),
                Hdfs.Route.PROXIED)) {
      System.out.println(options.formatHeading("Planning"));
      new PlanningBenchmark(cluster, metastore, options).run();
      cluster.keepRunningIfRequested(DATA);
    }
  }

  private void run() throws IOException {
    createTable();
    Comparison comparison = cluster.createComparison(List.of(nearside, builtIn, tuned));
    PROGRESS.println("Warming up");
    for (Query query : QUERIES.reversed()) {
      comparison.measureWarm(
          DATA, query, 1, SHORT_QUERIES.contains(query) ? SHORT_QUERY_WARM_UP_ROUND_COUNT : 1);
    }
    for (Duration delay : List.of(Duration.ZERO, ADDED_DELAY)) {
      setHdfsDelay(() -> delay);
      metastore.getProxy().setDelay(() -> delay);
      reportSpeedups(comparison, delay);
    }
    metastore.getProxy().setDelay(() -> Duration.ZERO);
    reportTailLatency();
  }

  private void reportSpeedups(Comparison comparison, Duration delay) throws IOException {
    MarkdownTable table =
        new MarkdownTable(
            "Query", List.of("Built-in", "Tuned", "Nearside", "Speedup", "Over tuned"));
    for (Query query : QUERIES) {
      int runCount =
          Math.ceilDiv(
              options.runCount(), SHORT_QUERIES.contains(query) ? 1 : LONG_QUERY_RUN_DIVISOR);
      CostSamples samples = comparison.measureWarm(DATA, query, 1, runCount);
      QueryCost nearsideCost = samples.getMedian(nearside);
      QueryCost builtInCost = samples.getMedian(builtIn);
      QueryCost tunedCost = samples.getMedian(tuned);
      if (delay.isZero()) {
        new Workload(SpeedupReporter.HIVE_SECTION, "daily partitions", query.label())
            .withTarget(TARGET_SPEEDUP)
            .includeInChart()
            .recordResult(
                nearsideCost.getWallSeconds(), builtIn.label(), builtInCost.getWallSeconds());
      }
      table.addRow(
          query.label(),
          List.of(
              builtInCost.formatWallTime(),
              tunedCost.formatWallTime(),
              nearsideCost.formatWallTime(),
              "%.2f".formatted(builtInCost.computeRatio(nearsideCost, QueryCost::wallMillis)),
              "%.2f".formatted(tunedCost.computeRatio(nearsideCost, QueryCost::wallMillis))));
    }
    System.out.printf(
        "%n### %d ms added to each remote call (target %.0f)%n%n%s%n",
        delay.toMillis(), TARGET_SPEEDUP, table);
  }

  /** Compares Nearside's 90th percentile on an idle HDFS and on one with random delays. */
  private void reportTailLatency() throws IOException {
    Session session = cluster.openSession(nearside.catalog(), DATA);
    Supplier<Duration> noDelay = () -> Duration.ZERO;
    Supplier<Duration> randomDelay =
        () -> Duration.ofMillis(ThreadLocalRandom.current().nextInt(20, 500));
    long initialNameNodeCallCount = hdfs.readNameNodeCallCount();
    long initialMetastoreCallCount = metastore.readCallCount();
    ListMultimap<Supplier<Duration>, QueryCost> costs =
        new Interleaver()
            .collectSamples(
                List.of(noDelay, randomDelay),
                0,
                TAIL_LATENCY_RUN_COUNT,
                delay -> {
                  setHdfsDelay(delay);
                  return QueryCost.fromResult(session.execute(MONTH_QUERY.getSql(0)));
                });
    System.out.printf(
        "%n%d queries made %d NameNode calls and %d metastore calls. Their p90 was %.0f ms on an idle HDFS, and %.0f ms with 20 to 500 ms added to its calls (target: a ratio of at most 1.1).%n",
        costs.size(),
        hdfs.readNameNodeCallCount() - initialNameNodeCallCount,
        metastore.readCallCount() - initialMetastoreCallCount,
        QueryCost.computeP90WallMillis(costs.get(noDelay)),
        QueryCost.computeP90WallMillis(costs.get(randomDelay)));
  }

  private void setHdfsDelay(Supplier<Duration> delay) {
    hdfs.getNameNodeProxy().setDelay(delay);
    hdfs.getDataNodeProxy().setDelay(delay);
  }

  /** Every data file of the table is a copy of one file that Trino has written. */
  private void createTable() throws IOException {
    PROGRESS.println("Writing the table");
    Session session = cluster.openSession(metastore.newHiveCatalog("writer"), DATA);
    session.execute("CREATE SCHEMA " + DATA.getSchemaName());
    session.execute(
        "CREATE TABLE template %s AS SELECT id, id * 7919 %% 500 AS customer, id * 0.25e0 AS amount FROM UNNEST(sequence(1, %d)) ids(id)"
            .formatted(
                cluster.getStorage().formatHiveProperties(DATA.format(), "/template"),
                ROWS_PER_FILE));
    session.execute(
        "CREATE TABLE sales (LIKE template, dt varchar) WITH (format = '%s', partitioned_by = ARRAY['dt'])"
            .formatted(DATA.format()));

    Path templateFile =
        hdfs.getFiles().downloadAll("/template", options.workDirectory()).getFirst();
    try (ExecutorService executor = Executors.newFixedThreadPool(8)) {
      IntStream.range(0, DAY_COUNT * FILES_PER_DAY)
          .mapToObj(
              index -> CompletableFuture.runAsync(() -> uploadFile(templateFile, index), executor))
          .toList()
          .forEach(CompletableFuture::join);
    }
    metastore.runAsExternalClient(client -> {
      StorageDescriptor descriptor = client.getTable(DATA.getSchemaName(), "sales").getSd();
      for (int dayIndex = 0; dayIndex < DAY_COUNT; dayIndex++) {
        descriptor.setLocation(hdfs.getUri(getPartitionDirectory(dayIndex)));
        client.addPartition(
            new Partition(
                List.of(FIRST_DAY.plusDays(dayIndex).toString()),
                DATA.getSchemaName(),
                "sales",
                0,
                0,
                descriptor,
                Map.of("numRows", String.valueOf(FILES_PER_DAY * ROWS_PER_FILE))));
      }
    });
  }

  private void uploadFile(Path templateFile, int fileIndex) {
    try {
      hdfs.getFiles()
          .upload(templateFile, getPartitionDirectory(fileIndex / FILES_PER_DAY) + "/" + fileIndex);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String getPartitionDirectory(int dayIndex) {
    return "/sales/dt=" + FIRST_DAY.plusDays(dayIndex);
  }

  /** Returns a query on the last {@code dayCount} partitions. */
  private static Query createQuery(String label, int dayCount) {
    return new Query(
        label,
        runIndex ->
            "SELECT count(*), sum(amount) FROM sales WHERE dt >= '%s' AND customer = %d"
                .formatted(FIRST_DAY.plusDays(DAY_COUNT - dayCount), runIndex % 500));
  }
}
