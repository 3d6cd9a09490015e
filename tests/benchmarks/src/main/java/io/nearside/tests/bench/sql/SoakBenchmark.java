package io.nearside.tests.bench.sql;

import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Streams;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoNode;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Monitors memory, disk, threads and file descriptors under concurrent queries, eviction and
 * catalog churn.
 */
public final class SoakBenchmark {
  private static final int DEFAULT_MINUTES = 10;
  private static final int CLIENT_COUNT = 3;
  private static final long BYTES_PER_MEGABYTE = 1 << 20;
  private static final long MEMORY_MEGABYTES = 128;
  private static final long DISK_MEGABYTES = 100;
  private static final List<String> COLUMNS =
      List.of(
          "l_comment",
          "l_orderkey",
          "l_partkey",
          "l_suppkey",
          "l_extendedprice",
          "l_shipdate",
          "l_commitdate",
          "l_receiptdate");

  private final BenchmarkCluster cluster;
  private final TrinoCluster trino;
  private final DataSet data;
  private final Catalog catalog;
  private final Session session;
  private final List<Path> cacheDirectories;
  private final AtomicInteger queryCount = new AtomicInteger();
  private final AtomicInteger catalogCount = new AtomicInteger();
  private volatile boolean isStopped;

  private SoakBenchmark(BenchmarkCluster cluster, Options options) throws IOException {
    this.cluster = cluster;
    trino = cluster.getTrino();
    data = Dashboard.loadBigTable(cluster, options.scale(), 2);
    cacheDirectories =
        List.of(
            options.workDirectory().resolve("disk-a"), options.workDirectory().resolve("disk-b"));
    // The rule admits scans that are larger than the cache, in order to force eviction.
    Path rulesFile =
        Files.writeString(
            options.workDirectory().resolve("rules.json"), "{\"rules\": [{\"cache\": true}]}");
    catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("nearside")
            .with("nearside.memory-size", MEMORY_MEGABYTES + "MB")
            .with("nearside.rules-file", rulesFile)
            .with("fs.cache.directories", cacheDirectories.get(0) + "," + cacheDirectories.get(1))
            .with("fs.cache.max-sizes", "%dMB,%dMB".formatted(DISK_MEGABYTES, 2 * DISK_MEGABYTES));
    session = cluster.openSession(catalog, data);
    session.execute(
        "CREATE TABLE local_orders %s AS SELECT * FROM orders LIMIT 100000"
            .formatted(TestStorage.formatHivePropertiesForUri("PARQUET", "local:///local_orders")));
  }

  /** {@code --runs} is the duration in minutes. */
  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_MINUTES);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.printf(
          "%n## Soak%n%nThe peaks of each minute, with %d MB of memory and disks of %d and %d MB.%n",
          MEMORY_MEGABYTES, DISK_MEGABYTES, 2 * DISK_MEGABYTES);
      new SoakBenchmark(cluster, options).run(options.runCount());
    }
  }

  private void run(int durationMinutes) throws IOException {
    MarkdownTable table =
        new MarkdownTable(
            "Minute",
            List.of(
                "Budget MB",
                "Resident MB",
                "Disk A MB",
                "Disk B MB",
                "Nearside threads",
                "All threads",
                "Descriptors"));
    List<Runnable> tasks =
        new ArrayList<>(Collections.<Runnable>nCopies(CLIENT_COUNT, this::runRandomQuery));
    tasks.add(this::cycleCatalog);
    try (ExecutorService executor = Executors.newCachedThreadPool()) {
      List<CompletableFuture<Void>> futures =
          tasks.stream()
              .map(task -> CompletableFuture.runAsync(() -> repeatUntilStopped(task), executor))
              .toList();
      try {
        for (int minute = 1; minute <= durationMinutes; minute++) {
          table.addRow(String.valueOf(minute), measurePeaksForOneMinute());
        }
      } finally {
        isStopped = true;
      }
      futures.forEach(CompletableFuture::join);
    }

    CacheNodes.Snapshot counters = trino.getCacheNodes(catalog).read();
    long servedBytes =
        counters.getTotal("memory_read_bytes")
            + counters.getTotal("disk_read_bytes")
            + counters.getTotal("decoded_read_bytes");
    System.out.printf(
        "%n%s%n%n%d queries and %d catalogs; %d MB fetched, %d MB served and %d internal errors.%n",
        table,
        queryCount.get(),
        catalogCount.get(),
        counters.getTotal("remote_read_bytes") / BYTES_PER_MEGABYTE,
        servedBytes / BYTES_PER_MEGABYTE,
        counters.getTotal("internal_errors"));
  }

  private void repeatUntilStopped(Runnable task) {
    while (!isStopped) {
      task.run();
    }
  }

  private void runRandomQuery() {
    int runIndex = queryCount.incrementAndGet();
    Random random = new Random(runIndex * 7919L);
    List<Query> queries = Dashboard.BIG_TABLE_QUERIES;
    session.execute(
        runIndex % 2 == 0
            ? queries.get(random.nextInt(queries.size())).getSql(random.nextInt(4))
            : "SELECT checksum(%s) FROM big WHERE l_quantity < 20"
                .formatted(COLUMNS.get(random.nextInt(COLUMNS.size()))));
  }

  /**
   * Creates, queries and drops a catalog. It disables Hadoop, whose threads would outlive the
   * catalog.
   */
  private void cycleCatalog() {
    Catalog temporaryCatalog =
        cluster
            .getStorage()
            .newNearsideCatalog("temporary_" + catalogCount.incrementAndGet() % 3)
            .with("fs.hadoop.enabled", false)
            .without("hive.dfs.replication")
            .withDisk("32MB");
    trino.createCatalog(temporaryCatalog);
    for (int run = 0; run < Variant.NEARSIDE_PRIMING_RUN_COUNT; run++) {
      trino
          .newSession()
          .withSchema(temporaryCatalog, data.getSchemaName())
          .execute("SELECT checksum(o_comment) FROM local_orders");
    }
    trino.dropCatalogAndWait(temporaryCatalog);
  }

  private List<String> measurePeaksForOneMinute() throws IOException {
    List<Double> peaks = sampleResourceUsage();
    Stopwatch stopwatch = Stopwatch.createStarted();
    while (stopwatch.elapsed().toMinutes() < 1) {
      sleepUninterruptibly(Duration.ofSeconds(1));
      peaks = Streams.zip(peaks.stream(), sampleResourceUsage().stream(), Math::max).toList();
    }
    return peaks.stream().map(new DecimalFormat("0.#")::format).toList();
  }

  /** Returns one value for each column of the report. */
  private List<Double> sampleResourceUsage() throws IOException {
    CacheNodes.Snapshot counters = trino.getCacheNodes(catalog).read();
    TrinoNode server = trino.getCoordinator();
    List<String> threadNames = server.readThreadNames();
    return List.of(
        (double) counters.getTotal("memory_used_bytes") / BYTES_PER_MEGABYTE,
        (double) counters.getTotal("memory_resident_bytes") / BYTES_PER_MEGABYTE,
        measureAllocatedMegabytes(cacheDirectories.get(0)),
        measureAllocatedMegabytes(cacheDirectories.get(1)),
        (double) threadNames.stream().filter(name -> name.startsWith("nearside")).count(),
        (double) threadNames.size(),
        (double) server.countFileDescriptors());
  }

  /** Runs {@code du}, because Java does not expose the allocated blocks of a sparse file. */
  private static double measureAllocatedMegabytes(Path directory) throws IOException {
    Process process = new ProcessBuilder("du", "-sk", directory.toString()).start();
    try (Scanner output = new Scanner(process.getInputStream(), UTF_8)) {
      return output.nextLong() / 1024.0;
    }
  }
}
