package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.airlift.units.DataSize;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;

/** Measures whether a hot set stays cached during a scan that is far larger than the cache. */
public final class PolicyBenchmark {
  private static final int DEFAULT_RUN_COUNT = 1;
  private static final int WORKER_COUNT = 3;
  private static final int HOT_SET_PRIMING_RUN_COUNT = 5;
  private static final String CACHE_SIZE = "64MB";

  /** At scale 1, this many copies are ten times the total size of the three caches. */
  private static final int LARGE_TABLE_COPY_COUNT = 14;

  private final BenchmarkCluster cluster;
  private final Catalog catalog;
  private final Session session;

  private PolicyBenchmark(BenchmarkCluster cluster, Options options) throws IOException {
    this.cluster = cluster;
    DataSet data =
        new DataSet(options.scale(), "PARQUET", List.of("customer", "part", "orders", "lineitem"));
    cluster.loadData(data);
    cluster.getLoader().loadCopies(data, "large", "lineitem", LARGE_TABLE_COPY_COUNT);
    cluster.getLoader().loadCopies(data, "hot_pages", "customer", 8);
    cluster.getLoader().loadCopies(data, "hot_columns", "part", 12);
    cluster.getLoader().loadCopies(data, "hot_fragments", "orders", 2);
    cluster.makeFilesCold(data.getDirectory());
    catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("small")
            .withDisk(CACHE_SIZE)
            .with("nearside.memory-size", CACHE_SIZE);
    session = cluster.openSession(catalog, data);
  }

  /** {@code --runs} is the number of large scans. */
  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster =
        BenchmarkCluster.start(
            options,
            PROGRESS,
            Hdfs.Route.DIRECT,
            builder ->
                builder
                    .setWorkerCount(WORKER_COUNT)
                    .setProperty("node-scheduler.include-coordinator", "false"))) {
      System.out.printf(
          "%n## Policy%n%nScale %s on %d workers. Large scans: %d.%n",
          options.scale(), WORKER_COUNT, options.runCount());
      new PolicyBenchmark(cluster, options).run(options.runCount());
    }
  }

  private void run(int scanCount) throws IOException {
    for (int run = 0; run < HOT_SET_PRIMING_RUN_COUNT; run++) {
      queryHotSet();
    }
    CacheNodes.Snapshot primed = cluster.waitUntilIdle(catalog);
    CacheNodes.Snapshot beforeScans = queryHotSet();

    String scanSql = Query.aggregateAllColumns(session, "max", "large");
    HdfsTraffic initialTraffic = cluster.getHdfs().readTraffic();
    for (int scan = 0; scan < scanCount; scan++) {
      session.execute(scanSql);
    }
    CacheNodes.Snapshot afterScans = cluster.waitUntilIdle(catalog);
    long dataNodeBytes = cluster.getHdfs().readTraffic().minus(initialTraffic).bytesRead();
    CacheNodes.Snapshot end = queryHotSet();

    MarkdownTable table =
        new MarkdownTable("Counter of the hot set", List.of("Before scanning", "After scanning"));
    for (String counter :
        List.of("hits", "footer_hits", "column_hits", "fragment_hits", "misses")) {
      table.addRow(
          counter,
          List.of(
              String.valueOf(beforeScans.getIncrease(counter, primed)),
              String.valueOf(end.getIncrease(counter, afterScans))));
    }
    long remoteBytes = afterScans.getIncrease("remote_read_bytes", beforeScans);
    System.out.printf(
        "%n%s%n%nScanning read %.1f times the cache size, of which %.1f%% was admitted. The DataNode counted %.3f times the bytes that Nearside did.%n",
        table,
        (double) remoteBytes / (WORKER_COUNT * DataSize.valueOf(CACHE_SIZE).toBytes()),
        100 - 100.0 * afterScans.getIncrease("unkept_bytes", beforeScans) / remoteBytes,
        (double) dataNodeBytes / remoteBytes);
  }

  /** Runs one query for each cache layer, and returns the counters after their fills. */
  @CanIgnoreReturnValue
  private CacheNodes.Snapshot queryHotSet() {
    session
        .with("small.scan_cache_enabled", "false")
        .execute("SELECT max(c_comment) FROM hot_pages");
    session.execute("SELECT max(p_name), max(p_size) FROM hot_columns");
    session.execute("SELECT sum(o_totalprice) FROM hot_fragments WHERE o_custkey < 1000");
    return cluster.waitUntilIdle(catalog);
  }
}
