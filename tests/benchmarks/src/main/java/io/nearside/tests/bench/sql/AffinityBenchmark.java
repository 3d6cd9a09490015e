package io.nearside.tests.bench.sql;

import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Table;
import com.google.common.collect.Tables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoNode;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Measures duplicate caching, membership changes and a slow worker, with two to four workers. */
public final class AffinityBenchmark {
  private static final int DEFAULT_REPEAT_COUNT = 3;
  private static final int SMALL_TABLE_FILE_COUNT = 300;

  /** This is twice the capacity of three workers' split queues. */
  private static final int LARGE_TABLE_FILE_COUNT = 1500;

  /** Trino caches its list of hosts for five seconds. */
  private static final Duration MEMBERSHIP_DELAY = Duration.ofSeconds(6);

  /** After this time, Nearside no longer treats a recovered worker as slow. */
  private static final Duration SLOW_WORKER_RECOVERY_TIME = Duration.ofMinutes(2);

  private final BenchmarkCluster cluster;
  private final TrinoCluster trino;
  private final DataSet data;
  private final int repeatCount;

  /** The cells of the report, by row label and variant label. */
  private final Table<String, String, String> cells =
      Tables.newCustomTable(new LinkedHashMap<>(), LinkedHashMap::new);

  /** The remote bytes of each variant's cold scan of the small table. */
  private final Map<Variant, Double> coldScanBytes = new HashMap<>();

  private AffinityBenchmark(BenchmarkCluster cluster, int repeatCount) throws IOException {
    this.cluster = cluster;
    this.repeatCount = repeatCount;
    trino = cluster.getTrino();
    data = new DataSet(new BigDecimal("0.01"), "PARQUET", List.of("orders"));
    cluster.loadData(data);
    cluster.getLoader().loadCopies(data, "small", "orders", SMALL_TABLE_FILE_COUNT);
    cluster.getLoader().loadCopies(data, "large", "orders", LARGE_TABLE_FILE_COUNT);
    cluster.makeFilesCold(data.getDirectory());
  }

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_REPEAT_COUNT);
    try (BenchmarkCluster cluster =
        BenchmarkCluster.start(
            options,
            PROGRESS,
            Hdfs.Route.DIRECT,
            builder ->
                builder
                    .setWorkerCount(2)
                    .setStandbyWorkerCount(2)
                    .setProperty("node-scheduler.include-coordinator", "false"))) {
      new AffinityBenchmark(cluster, options.runCount()).run();
    }
  }

  private void run() throws IOException {
    measureAllStages(
        List.of(
            createVariant("Nearside", cluster.getNearsideCatalog()),
            createVariant("Built-in", cluster.getBuiltInCatalog())));

    trino.getStandbyWorkers().forEach(TrinoNode::kill);
    trino.getCoordinator().kill();
    trino.getCoordinator().setProperty("node-scheduler.cache-preferred-hosts-count", "1");
    trino.start(List.of(trino.getCoordinator()));
    trino.waitUntilActive(trino.getNodes());
    measureAllStages(
        List.of(
            createVariant(
                "Built-in, one host",
                cluster
                    .getStorage()
                    .newBuiltInCacheCatalog("one_host", BenchmarkCluster.DISK_SIZE))));

    MarkdownTable table = new MarkdownTable("", List.copyOf(cells.columnKeySet()));
    cells.rowMap().forEach((label, row) -> table.addRow(label, List.copyOf(row.values())));
    System.out.printf(
        "%n## Affinity on %s%n%nRemote bytes are relative to the first run. Times are relative to a scan with no affinity.%n%n%s%n",
        Options.getTrinoName(), table);
  }

  /**
   * Without split weights, a small file occupies a whole queue slot, like a split of typical size.
   */
  private static Variant createVariant(String label, Catalog catalog) {
    return Variant.createUnprimed(
        label, catalog.with("hive.size-based-split-weights-enabled", false));
  }

  private void measureAllStages(List<Variant> variants) throws IOException {
    TrinoNode thirdWorker = trino.getStandbyWorkers().getFirst();
    measureCopies("Two workers", variants);
    trino.start(List.of(thirdWorker));
    measureCopies("Three workers", variants);
    trino.killWorker(thirdWorker);
    measureRefetches("One of three stopped", variants);
    trino.start(List.of(thirdWorker));
    measureRefetches("The third restarted", variants);
    measureSlowWorker(thirdWorker, variants);
    trino.start(List.of(trino.getStandbyWorkers().getLast()));
    measureRefetches("A fourth is added", variants);
  }

  /** Nothing is evicted, so every byte that is fetched again is an additional cached copy. */
  private void measureCopies(String stage, List<Variant> variants) throws IOException {
    beginStage(stage);
    cluster.makeFilesCold(data.getDirectory() + "/small");
    for (Variant variant : variants) {
      double coldBytes = scanTable(variant, "small").remoteBytes();
      DoubleSummaryStatistics refetchedFractions = new DoubleSummaryStatistics();
      for (int run = 0; run < repeatCount; run++) {
        refetchedFractions.accept(scanTable(variant, "small").remoteBytes() / coldBytes);
      }
      coldScanBytes.put(variant, coldBytes);
      cells.put(
          stage + ": the worst repeat fetches",
          variant.label(),
          formatPercent(refetchedFractions.getMax()));
      cells.put(
          stage + ": copies", variant.label(), "%.2f".formatted(1 + refetchedFractions.getSum()));
    }
  }

  private void measureRefetches(String stage, List<Variant> variants) throws IOException {
    beginStage(stage);
    for (Variant variant : variants) {
      double coldBytes = requireNonNull(coldScanBytes.get(variant));
      cells.put(
          stage + ": the next two runs fetch",
          variant.label(),
          measureTwoRepeats(variant, "small", coldBytes));
    }
  }

  /** Returns the remote bytes of two more scans as percentages of {@code coldBytes}. */
  private String measureTwoRepeats(Variant variant, String table, double coldBytes)
      throws IOException {
    return formatPercent(scanTable(variant, table).remoteBytes() / coldBytes)
        + ", "
        + formatPercent(scanTable(variant, table).remoteBytes() / coldBytes);
  }

  private void measureSlowWorker(TrinoNode worker, List<Variant> variants) throws IOException {
    beginStage("A slow worker");
    Variant noAffinity = createVariant("No affinity", cluster.getUncachedCatalog());
    scanTable(noAffinity, "large");
    for (Variant variant : variants) {
      double coldBytes = scanTable(variant, "large").remoteBytes();
      cells.put(
          "Full queues: two repeats fetch",
          variant.label(),
          measureTwoRepeats(variant, "large", coldBytes));
    }
    try (var _ = worker.throttleToTenPercent()) {
      for (String table : List.of("small", "large")) {
        double baselineMillis = scanTable(noAffinity, table).wallMillis();
        for (Variant variant : variants) {
          cells.put(
              "One slow of three: two %s scans take".formatted(table),
              variant.label(),
              "%.2f, %.2f of %.0f s"
                  .formatted(
                      scanTable(variant, table).wallMillis() / baselineMillis,
                      scanTable(variant, table).wallMillis() / baselineMillis,
                      baselineMillis / 1000));
        }
      }
    }
    if (variants.getFirst().catalog().isNearside()) {
      sleepUninterruptibly(SLOW_WORKER_RECOVERY_TIME);
    }
  }

  /** The query spends most of its time in operators after the scan, which no cache accelerates. */
  @CanIgnoreReturnValue
  private QueryCost scanTable(Variant variant, String table) throws IOException {
    return cluster.measureQuery(
        variant.catalog(), data, "SELECT checksum(sha512(to_utf8(o_comment))) FROM " + table);
  }

  private static void beginStage(String stage) {
    PROGRESS.println(stage);
    sleepUninterruptibly(MEMBERSHIP_DELAY);
  }

  private static String formatPercent(double fraction) {
    return "%.1f%%".formatted(100 * fraction);
  }
}
