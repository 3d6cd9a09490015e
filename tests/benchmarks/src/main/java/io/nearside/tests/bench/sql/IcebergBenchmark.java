package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;

/** Measures the dashboard on Iceberg tables, and compares planning with Trino's metadata cache. */
public final class IcebergBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final int EXTRA_COMMIT_COUNT = 20;
  private static final int PLANNING_ROUNDS_PER_RUN = 30;

  /** This query reads every manifest, and the column bounds prune every data file. */
  private static final List<Query> PLANNING_QUERIES =
      List.of(
          new Query(
              "no file matches",
              runIndex -> "SELECT count(*) FROM partitioned WHERE o_custkey = " + -(runIndex + 1)));

  private IcebergBenchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options, Plugin.ICEBERG)) {
      System.out.println(options.formatHeading("Dashboard on Iceberg"));
      DataSet data = Dashboard.loadAsIceberg(cluster, options.scale());
      Dashboard.reportSpeedups(
          SpeedupReporter.ICEBERG_SECTION,
          SpeedupReporter.createAgainstTunedBuiltIn(
              cluster, cluster.getStorage()::newIcebergCatalog, options.runCount()),
          data);
      reportPlanning(cluster, data, options.runCount() * PLANNING_ROUNDS_PER_RUN);
      cluster.keepRunningIfRequested(data);
    }
  }

  private static void reportPlanning(BenchmarkCluster cluster, DataSet data, int roundCount)
      throws IOException {
    Catalog baseline = cluster.getStorage().newIcebergCatalog("metadata_cache");
    Session session = cluster.openSession(baseline, data);
    for (int commit = 0; commit < EXTRA_COMMIT_COUNT; commit++) {
      session.execute(
          "INSERT INTO partitioned SELECT * FROM partitioned WHERE o_custkey = "
              + (3 * commit + 1));
    }
    Catalog nearside =
        BenchmarkCluster.enableNearside(cluster.getStorage().newIcebergCatalog("nearside"));
    SpeedupReporter reporter =
        new SpeedupReporter(cluster, nearside, "Metadata cache", List.of(baseline), roundCount);
    reporter.warmUp(data, PLANNING_QUERIES, roundCount);
    reporter.reportTotal(
        new Workload(
                SpeedupReporter.ICEBERG_SECTION,
                "planning alone",
                (EXTRA_COMMIT_COUNT + 1) + " commits")
            .withTarget(1),
        data,
        PLANNING_QUERIES);
  }
}
