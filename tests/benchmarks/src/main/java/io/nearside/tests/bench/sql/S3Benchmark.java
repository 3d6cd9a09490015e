package io.nearside.tests.bench.sql;

import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;

/** Measures the dashboard on Hive tables in S3. */
public final class S3Benchmark {
  private static final int DEFAULT_RUN_COUNT = 3;

  private S3Benchmark() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (S3 s3 = S3.start(options.workDirectory().resolve("s3"));
        BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.println(options.formatHeading("Dashboard on S3"));
      DataSet data = Dashboard.loadOnS3(cluster, options.scale(), s3);
      SpeedupReporter reporter =
          SpeedupReporter.createAgainstTunedBuiltIn(
              cluster,
              name -> s3.connect(cluster.getStorage().newHiveCatalog(name)),
              options.runCount());
      Dashboard.reportSpeedups("Trino, Hive on S3", reporter, data);
      cluster.keepRunningIfRequested(data);
    }
  }
}
