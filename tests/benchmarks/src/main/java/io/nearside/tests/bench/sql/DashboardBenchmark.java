package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.List;

/**
 * Measures the warm dashboard with repeated and new literals, several codecs and concurrent
 * clients.
 */
public final class DashboardBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final int CLIENT_COUNT = 5;

  // Two builds differ little, and these queries are short, so comparing them needs many rounds.
  private static final int BUILD_WARM_UP_ROUND_COUNT = 12;
  private static final int BUILD_ROUNDS_PER_RUN = 8;

  private DashboardBenchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseWithBaselineJarOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      DataSet data = Dashboard.loadOnHdfs(cluster, options.scale(), "GZIP");
      if (options.baselineJar().isPresent()) {
        compareBuilds(cluster, options, data);
      } else {
        compareCaches(cluster, options, data);
        cluster.keepRunningIfRequested(data);
      }
    }
  }

  private static void compareCaches(BenchmarkCluster cluster, Options options, DataSet gzipData)
      throws IOException {
    System.out.println(options.formatHeading("Dashboard"));
    Dashboard.reportSpeedups(
        SpeedupReporter.HIVE_SECTION,
        SpeedupReporter.createAgainstTunedBuiltIn(
            cluster, cluster.getStorage()::newHiveCatalog, options.runCount()),
        gzipData);
    SpeedupReporter.createAgainstBuiltIn(cluster, cluster.getNearsideCatalog(), 1)
        .reportGeometricMean(
            createWorkload("five clients"), gzipData, Dashboard.QUERIES, CLIENT_COUNT);

    SpeedupReporter reporter =
        SpeedupReporter.createAgainstBuiltIn(
            cluster, cluster.getNearsideCatalog(), options.runCount());
    for (String codec : List.of("SNAPPY", "ZSTD")) {
      DataSet data = Dashboard.loadOnHdfs(cluster, options.scale(), codec);
      reporter.reportGeometricMean(createWorkload(codec), data, Dashboard.QUERIES, 1);
    }
  }

  private static void compareBuilds(BenchmarkCluster cluster, Options options, DataSet data)
      throws IOException {
    int roundCount = options.runCount() * BUILD_ROUNDS_PER_RUN;
    try (BuildComparison builds = BuildComparison.start(cluster, options, data)) {
      builds.warmUp(Dashboard.QUERIES, BUILD_WARM_UP_ROUND_COUNT);
      builds.warmUp(Dashboard.REPEATED_QUERIES, BUILD_WARM_UP_ROUND_COUNT);
      builds.reportRatios("Dashboard, repeated", Dashboard.REPEATED_QUERIES, roundCount);
      builds.reportRatios("Dashboard, new literals", Dashboard.QUERIES, roundCount);
    }
  }

  private static Workload createWorkload(String condition) {
    return Dashboard.createWorkload(
        SpeedupReporter.HIVE_SECTION, "new literals, " + condition, Dashboard.NEW_LITERALS_TARGET);
  }
}
