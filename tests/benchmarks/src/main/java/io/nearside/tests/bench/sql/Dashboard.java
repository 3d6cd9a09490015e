package io.nearside.tests.bench.sql;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.TpchLoader;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;

/** The tables and the queries of the dashboard workload. */
final class Dashboard {
  static final double REPEATED_TARGET = 4;
  static final double NEW_LITERALS_TARGET = 3;
  static final int WARM_UP_ROUND_COUNT = 3;

  private static final int COPY_COUNT = 5;
  private static final int PARTITION_COUNT = 95;
  private static final String PARTITIONING = "partitioned_by = ARRAY['part']";
  private static final List<String> SHIP_MODES =
      List.of("AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK");

  /** Each run of these queries has new literals. */
  static final List<Query> QUERIES =
      List.of(
          new Query(
              "TPC-H Q6",
              runIndex ->
                  """
                  SELECT sum(l_extendedprice * l_discount) FROM big
                  WHERE l_shipdate >= DATE '%1$s' AND l_shipdate < DATE '%1$s' + INTERVAL '1' YEAR
                    AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24
                  """
                      .formatted(getStartDate(runIndex))),
          new Query(
              "one supplier",
              runIndex ->
                  "SELECT count(*), sum(l_extendedprice) FROM big WHERE l_suppkey = "
                      + (runIndex + 1)),
          new Query(
              "comments of three parts",
              runIndex ->
                  "SELECT l_comment FROM big WHERE l_partkey IN (%s, %s, %s)"
                      .formatted(runIndex + 1, runIndex + 70_001, runIndex + 140_001)),
          new Query(
              "one mode and month",
              runIndex ->
                  """
                  SELECT l_shipdate, count(*), sum(l_quantity) FROM big
                  WHERE l_shipmode = '%1$s'
                    AND l_shipdate >= DATE '%2$s' AND l_shipdate < DATE '%2$s' + INTERVAL '1' MONTH
                  GROUP BY l_shipdate
                  """
                      .formatted(
                          SHIP_MODES.get(runIndex % SHIP_MODES.size()), getStartDate(runIndex))),
          new Query(
              "grouped, no filter",
              "SELECT l_shipmode, count(*), sum(l_quantity) FROM big GROUP BY l_shipmode"),
          new Query(
              "one key in 95 partitions",
              runIndex ->
                  "SELECT count(*), sum(o_totalprice) FROM partitioned WHERE o_custkey = "
                      + (runIndex + 1)));

  /** The queries that read only the table {@code big}. */
  static final List<Query> BIG_TABLE_QUERIES = QUERIES.subList(0, QUERIES.size() - 1);

  static final List<Query> REPEATED_QUERIES =
      QUERIES.stream().map(Query::withFixedLiterals).toList();

  private Dashboard() {}

  /**
   * Creates {@code big} from five copies of {@code lineitem}, and {@code partitioned} from {@code
   * orders}.
   */
  static DataSet loadOnHdfs(BenchmarkCluster cluster, BigDecimal scale, String codec)
      throws IOException {
    DataSet data = loadSourceTables(cluster, scale, codec);
    cluster.getLoader().loadCopies(data, "big", "lineitem", COPY_COUNT);
    String storageClause =
        cluster
            .getStorage()
            .formatHiveProperties(
                data.format(), data.getDirectory() + "/partitioned", PARTITIONING);
    cluster
        .getLoader()
        .newSession(data)
        .execute(formatCreatePartitionedTable(storageClause, "orders"));
    cluster.makeFilesCold(data.getDirectory());
    return data;
  }

  /** Creates only {@code big}, from {@code copyCount} copies of {@code lineitem}. */
  static DataSet loadBigTable(BenchmarkCluster cluster, BigDecimal scale, int copyCount)
      throws IOException {
    DataSet data = loadSourceTables(cluster, scale, "GZIP");
    cluster.getLoader().loadCopies(data, "big", "lineitem", copyCount);
    cluster.makeFilesCold(data.getDirectory());
    return data;
  }

  static DataSet loadOnS3(BenchmarkCluster cluster, BigDecimal scale, S3 s3) throws IOException {
    DataSet data = loadSourceTables(cluster, scale, "GZIP");
    cluster.getLoader().uploadCopies(data, "lineitem", COPY_COUNT, s3::upload, "/big");
    Session session =
        cluster.openSession(s3.connect(cluster.getStorage().newHiveCatalog("s3_loader")), data);
    session.execute(
        "CREATE TABLE big (LIKE lineitem) "
            + TestStorage.formatHivePropertiesForUri(data.format(), s3.getUri("/big")));
    session.execute(
        formatCreatePartitionedTable(
            TestStorage.formatHivePropertiesForUri(
                data.format(), s3.getUri("/partitioned"), PARTITIONING),
            "orders"));
    S3.waitForMinFileAge();
    return data;
  }

  /** The Iceberg table {@code big} imports the same Parquet files that the Hive table has. */
  static DataSet loadAsIceberg(BenchmarkCluster cluster, BigDecimal scale) throws IOException {
    DataSet data = loadSourceTables(cluster, scale, "GZIP");
    Hdfs hdfs = cluster.getHdfs();
    cluster
        .getLoader()
        .uploadCopies(data, "lineitem", COPY_COUNT, hdfs.getFiles()::upload, "/imported");
    Session session =
        cluster.openSession(cluster.getStorage().newIcebergCatalog("iceberg_loader"), data);
    String sourceSchema = "loader." + data.getSchemaName();
    session.execute(
        "CREATE TABLE big WITH (location = '%s') AS TABLE %s.lineitem WITH NO DATA"
            .formatted(hdfs.getUri("/big"), sourceSchema));
    session.execute(
        "ALTER TABLE big EXECUTE add_files(location => '%s', format => 'PARQUET')"
            .formatted(hdfs.getUri("/imported")));
    session.execute(
        formatCreatePartitionedTable(
            "WITH (location = '%s', partitioning = ARRAY['part'], compression_codec = 'GZIP')"
                .formatted(hdfs.getUri("/partitioned")),
            sourceSchema + ".orders"));
    return data;
  }

  /**
   * Warms up {@code reporter}, and reports the queries with repeated literals and with new ones.
   */
  static void reportSpeedups(String section, SpeedupReporter reporter, DataSet data)
      throws IOException {
    reporter.warmUp(data, QUERIES, WARM_UP_ROUND_COUNT);
    reporter.reportGeometricMean(
        createWorkload(section, "repeated", REPEATED_TARGET), data, REPEATED_QUERIES, 1);
    reporter.reportGeometricMean(
        createWorkload(section, "new literals", NEW_LITERALS_TARGET), data, QUERIES, 1);
  }

  static Workload createWorkload(String section, String input, double targetSpeedup) {
    return new Workload(section, "dashboard", input).withTarget(targetSpeedup).includeInChart();
  }

  private static DataSet loadSourceTables(BenchmarkCluster cluster, BigDecimal scale, String codec)
      throws IOException {
    DataSet data =
        new DataSet(
            TpchLoader.TPCH_CATALOG, scale, "PARQUET", codec, List.of("orders", "lineitem"));
    cluster.loadData(data);
    return data;
  }

  private static String formatCreatePartitionedTable(String storageClause, String ordersTable) {
    return "CREATE TABLE partitioned %s AS SELECT *, o_orderkey %% %s AS part FROM %s"
        .formatted(storageClause, PARTITION_COUNT, ordersTable);
  }

  private static LocalDate getStartDate(int runIndex) {
    return LocalDate.of(1993, 1, 1).plusDays(runIndex % 1500);
  }
}
