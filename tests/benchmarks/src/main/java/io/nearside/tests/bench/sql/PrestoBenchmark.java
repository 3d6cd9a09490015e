package io.nearside.tests.bench.sql;

import static com.google.common.base.Verify.verify;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.bench.latency.LatencyReport;
import io.nearside.tests.bench.latency.SqlLatencies;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.Metastore;
import io.nearside.tests.fixtures.PrestoNode;
import io.nearside.tests.fixtures.PrestoSession;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.PrestoTpch;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;

/**
 * Compares warm TPC-H on PrestoDB with its Alluxio cache. Both variants enable PrestoDB's metadata
 * caches.
 */
public final class PrestoBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final int ADMIN_RUN_COUNT = 15;
  private static final String DISK_SIZE = "20GB";
  private static final List<Query> QUERIES = Query.loadAllTpch();

  private final Hdfs hdfs;
  private final Catalog uncached;
  private final Catalog alluxio;
  private final Catalog nearside;
  private final Interleaver interleaver = new Interleaver();

  private PrestoBenchmark(Hdfs hdfs, Metastore metastore) {
    this.hdfs = hdfs;
    // The metastore cache keeps the metastore's latency out of both variants' times.
    uncached =
        metastore
            .newPrestoHiveCatalog("uncached")
            .with("hive.metastore-cache-ttl", "2h")
            .with("hive.metastore-refresh-interval", "1h");
    alluxio =
        PrestoTpch.withAlluxio(
                PrestoTpch.withMetadataCaches(uncached.withName("alluxio")), DISK_SIZE)
            .with("cache.alluxio.timeout-enabled", false);
    nearside =
        PrestoTpch.withMetadataCaches(uncached.withName("nearside"))
            .withNearside()
            .withDisk(DISK_SIZE);
  }

  public static void main(String[] arguments) throws Exception {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    Path workDirectory = options.workDirectory();
    try (Hdfs hdfs =
            Hdfs.start(workDirectory.resolve("hdfs"), JitMode.QUICK_START, Hdfs.Route.DIRECT);
        Metastore metastore =
            Metastore.start(
                workDirectory.resolve("metastore"), JitMode.QUICK_START, hdfs, Hdfs.Route.DIRECT)) {
      new PrestoBenchmark(hdfs, metastore).run(options);
    }
  }

  private void run(Options options) throws Exception {
    try (PrestoNode presto =
        PrestoNode.createCoordinator(
            options.workDirectory().resolve("presto"),
            options.jitMode(),
            List.of(PrestoNode.TPCH_CATALOG, uncached, alluxio, nearside))) {
      presto.launch();
      presto.waitUntilReady(nearside);
      System.out.println(options.formatHeading("Warm TPC-H as ORC", "PrestoDB"));
      for (String scaleFactor : List.of("0.3", "0.03")) {
        BigDecimal scale = options.scale().multiply(new BigDecimal(scaleFactor));
        String schema = "tpch_" + scaleFactor.replace('.', '_');
        loadTables(presto, schema, scale);
        reportTpch(presto, schema, scale, options.runCount());
      }
      reportAdminStatements(presto, "tpch_0_3");
    }
  }

  private void loadTables(PrestoNode presto, String schema, BigDecimal scale) throws IOException {
    PrestoSession session = presto.newSession().withSchema(uncached, schema);
    session.execute("CREATE SCHEMA " + schema);
    DataSet.ALL_TABLES.forEach(table -> PrestoTpch.loadTable(session, scale, table, "ORC"));
    hdfs.getFiles().backdateFiles("/warehouse/" + schema + ".db");
  }

  private void reportTpch(PrestoNode presto, String schema, BigDecimal scale, int runCount)
      throws IOException {
    // One untimed pass fills both caches.
    QUERIES.forEach(query -> runInterleaved(presto, schema, query, 1));
    presto.getCacheNodes(nearside).waitUntilIdle();

    HdfsTraffic initialTraffic = hdfs.readTraffic();
    CostTable table = new CostTable("Alluxio", "Nearside", "Speedup");
    for (Query query : QUERIES) {
      ListMultimap<Catalog, QueryCost> costs = runInterleaved(presto, schema, query, runCount);
      table.addQuery(
          query.label(),
          QueryCost.computeMedian(costs.get(alluxio)),
          QueryCost.computeMedian(costs.get(nearside)));
    }
    long blockReadCount = hdfs.readTraffic().minus(initialTraffic).blocksRead();
    verify(blockReadCount == 0, "The timed queries read %s blocks from HDFS", blockReadCount);

    Workload workload =
        new Workload("PrestoDB, Hive", "TPC-H", "scale " + scale).withTarget(1).includeInChart();
    CostTable.Summary total = table.addSummary("Total", QueryCost::computeTotal);
    table.printSection(workload.getTitle());
    workload.recordResult(
        total.second().getWallSeconds(), "Alluxio, tuned", total.first().getWallSeconds());
  }

  /** Also verifies that both variants return the same rows. */
  @CanIgnoreReturnValue
  private ListMultimap<Catalog, QueryCost> runInterleaved(
      PrestoNode presto, String schema, Query query, int roundCount) {
    ListMultimap<Catalog, QueryResult> results =
        interleaver.collectSamples(
            List.of(alluxio, nearside),
            0,
            roundCount,
            catalog -> presto.newSession().withSchema(catalog, schema).execute(query.getSql(0)));
    verify(
        results.values().stream().map(QueryResult::rows).distinct().count() == 1,
        "The runs of %s returned different rows",
        query.label());
    return Multimaps.transformValues(results, QueryCost::fromResult);
  }

  private void reportAdminStatements(PrestoNode presto, String schema) throws Exception {
    PrestoSession session = presto.newSession().withSchema(nearside, schema);
    LatencyReport report = new LatencyReport();
    SqlLatencies latencies =
        new SqlLatencies(report, ADMIN_RUN_COUNT, session::execute, session::execute);
    latencies.measureSystemTables(
        "PrestoDB", List.of("cache_nodes", "cache_disks", "cache_tables"), "system.runtime.nodes");
    latencies.measureInvalidation("PrestoDB", schema, "lineitem");
    System.out.printf("%n### Administration%n%n%s%n", report);
  }
}
