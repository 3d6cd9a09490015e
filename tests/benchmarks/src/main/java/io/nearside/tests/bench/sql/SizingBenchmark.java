package io.nearside.tests.bench.sql;

import static java.util.stream.Collectors.joining;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TrinoCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Compares the advisor's predicted hit rates with those of a real cluster. */
public final class SizingBenchmark {
  private static final int DEFAULT_QUERY_COUNT = 300;
  private static final String SCHEMA = "sizing";
  private static final int TABLE_COUNT = 4;
  private static final int DAY_COUNT = 30;
  private static final int ROWS_PER_DAY = 100_000;
  private static final int DASHBOARD_COUNT = 12;
  private static final int DISK_MEGABYTES = 96;
  private static final long RECORDING_SEED = 1;
  private static final long PRIMING_SEED = 2;
  private static final long MEASUREMENT_SEED = 3;

  /** The columns have unequal sizes, which the coordinator does not know. */
  private static final List<String> COLUMN_EXPRESSIONS =
      List.of(
          "random(1000000000000)",
          "random(1000)",
          "random()",
          "CAST(random(100000000) AS varchar)",
          "random(1000000)",
          "random(1000000000000)",
          "random(20)",
          "random() * 100");

  private final BenchmarkCluster cluster;
  private final TrinoCluster trino;
  private final Catalog catalog;
  private final Session session;
  private final Session uncachedSession;
  private final int queryCount;

  private SizingBenchmark(BenchmarkCluster cluster, int queryCount) {
    this.cluster = cluster;
    this.queryCount = queryCount;
    trino = cluster.getTrino();
    catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("sized")
            .with("nearside.memory-size", "48MB")
            .withDisk(DISK_MEGABYTES + "MB");
    session = trino.newSession().withSchema(catalog, SCHEMA);
    uncachedSession = trino.newSession().withSchema(cluster.getUncachedCatalog(), SCHEMA);
  }

  /** {@code --runs} is the number of queries. */
  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_QUERY_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.printf(
          "%n## Sizing%n%n%d queries are recorded with the cache off, and as many different ones are measured.%n",
          options.runCount());
      SizingBenchmark benchmark = new SizingBenchmark(cluster, options.runCount());
      benchmark.createTables();
      benchmark.reportPredictions(options.workDirectory());
    }
  }

  private void createTables() throws IOException {
    trino.createCatalog(cluster.getUncachedCatalog());
    uncachedSession.execute("CREATE SCHEMA " + SCHEMA);
    String selectList =
        IntStream.range(0, COLUMN_EXPRESSIONS.size())
            .mapToObj(index -> COLUMN_EXPRESSIONS.get(index) + " AS c" + index)
            .collect(joining(", "));
    for (int index = 0; index < TABLE_COUNT; index++) {
      String storageClause =
          cluster
              .getStorage()
              .formatHiveProperties("PARQUET", "/sizing/t" + index, "partitioned_by = ARRAY['dt']");
      uncachedSession.execute(
          "CREATE TABLE t%d %s AS SELECT %s, current_date - INTERVAL '1' DAY * (1 + id / %d) AS dt FROM TABLE(sequence(start => 0, stop => %d)) AS ids(id)"
              .formatted(
                  index, storageClause, selectList, ROWS_PER_DAY, DAY_COUNT * ROWS_PER_DAY - 1));
    }
    cluster.makeFilesCold("/sizing");
  }

  private void reportPredictions(Path workDirectory) throws IOException {
    trino.createCatalog(catalog);
    generateWorkload(RECORDING_SEED, queryCount)
        .forEach(session.with("sized.cache_mode", "off")::execute);
    List<Object> sizingHitRates =
        session
            .execute("SELECT * FROM system.cache_sizing WHERE multiple IN (1, 2) ORDER BY multiple")
            .getColumn("expected_hit_rate");
    Object adviceHitRate =
        session
            .execute(
                "SELECT 1e0 * sum(daily_hit_bytes) / sum(daily_read_bytes) FROM system.cache_advice")
            .getOnlyValue();
    trino.dropCatalogAndWait(catalog);

    long uncachedBytes = measureRemoteBytes(uncachedSession);
    Path allowListRules =
        Files.writeString(workDirectory.resolve("allow-list.json"), "{\"default\": \"bypass\"}");
    Catalog autoPolicy = catalog.with("nearside.auto-policy", true);
    MarkdownTable table = new MarkdownTable("Cache", List.of("Predicted", "Measured"));
    // The allow list is measured first, while the history contains only the recorded workload.
    table.addRow(
        "The advice as an allow list",
        formatPercents(
            adviceHitRate,
            measureHitRate(autoPolicy.with("nearside.rules-file", allowListRules), uncachedBytes)));
    table.addRow(
        "No advice", formatPercents(sizingHitRates.get(0), measureHitRate(catalog, uncachedBytes)));
    table.addRow(
        "No advice, twice the disk",
        formatPercents(
            sizingHitRates.get(1),
            measureHitRate(catalog.withDisk(2 * DISK_MEGABYTES + "MB"), uncachedBytes)));
    table.addRow(
        "nearside.auto-policy",
        formatPercents(sizingHitRates.get(0), measureHitRate(autoPolicy, uncachedBytes)));
    System.out.printf("%n%s%n", table);
  }

  /** Returns the fraction of {@code uncachedBytes} that the DataNode does not send. */
  private double measureHitRate(Catalog variant, long uncachedBytes) throws IOException {
    MoreFiles.deleteRecursively(
        trino.getCoordinator().getCacheDirectory(catalog), RecursiveDeleteOption.ALLOW_INSECURE);
    trino.createCatalog(variant);
    generateWorkload(PRIMING_SEED, queryCount / 2).forEach(session::execute);
    long remoteBytes = measureRemoteBytes(session);
    trino.dropCatalogAndWait(catalog);
    return 1 - (double) remoteBytes / uncachedBytes;
  }

  private long measureRemoteBytes(Session measuredSession) throws IOException {
    HdfsTraffic initialTraffic = cluster.getHdfs().readTraffic();
    generateWorkload(MEASUREMENT_SEED, queryCount).forEach(measuredSession::execute);
    return cluster.getHdfs().readTraffic().minus(initialTraffic).bytesRead();
  }

  /** Four queries in five come from a set of dashboards that is the same for every seed. */
  private static List<String> generateWorkload(long seed, int queryCount) {
    Random dashboardRandom = new Random(0);
    List<String> dashboards =
        Stream.generate(() ->
                generateQuery(
                    dashboardRandom, List.of(1, 7, 7, 14).get(dashboardRandom.nextInt(4))))
            .limit(DASHBOARD_COUNT)
            .toList();
    Random random = new Random(seed);
    return Stream.generate(() ->
            random.nextInt(5) > 0
                ? dashboards.get(nextSkewedIndex(random, DASHBOARD_COUNT))
                : generateQuery(random, 1 + nextSkewedIndex(random, DAY_COUNT)))
        .limit(queryCount)
        .toList();
  }

  private static String generateQuery(Random random, int dayCount) {
    String selectList =
        Stream.generate(
                () -> "max(c%d)".formatted(nextSkewedIndex(random, COLUMN_EXPRESSIONS.size())))
            .limit(1 + random.nextInt(3))
            .collect(joining(", "));
    return "SELECT %s FROM t%d WHERE dt >= current_date - INTERVAL '%d' DAY"
        .formatted(selectList, nextSkewedIndex(random, TABLE_COUNT), dayCount);
  }

  /** Returns an index below {@code bound}. Small indexes are more likely. */
  private static int nextSkewedIndex(Random random, int bound) {
    return (int) (bound * Math.pow(random.nextDouble(), 2));
  }

  private static List<String> formatPercents(Object predictedRate, double measuredRate) {
    return Stream.of((Double) predictedRate, measuredRate)
        .map(rate -> "%.1f%%".formatted(100 * rate))
        .toList();
  }
}
