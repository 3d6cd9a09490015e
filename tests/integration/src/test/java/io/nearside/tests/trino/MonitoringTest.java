package io.nearside.tests.trino;

import static com.google.common.base.CaseFormat.LOWER_UNDERSCORE;
import static com.google.common.base.CaseFormat.UPPER_CAMEL;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.Trino;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the system tables, query metrics, Prometheus metrics and log output. */
@SqlTest
final class MonitoringTest {
  private static final String ORDERS = "SELECT * FROM tpch.tiny.orders";
  private static final List<String> DECODED_COUNTERS =
      List.of(
          "column_hits",
          "column_misses",
          "column_fills",
          "fragment_hits",
          "fragment_fills",
          "decoded_read_bytes",
          "decoded_fill_bytes");

  private final SharedCluster cluster;

  MonitoringTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void cacheNodesAccountsForEveryByteRead() throws IOException {
    cluster.createTable("counted", "PARQUET", ORDERS);
    String checksumSql = cluster.buildChecksumQuery("counted");
    List<List<Object>> expected = cluster.getReferenceRows(checksumSql);
    // Trino reads a file of this size in a single request.
    long tableBytes = cluster.getFiles().getTotalSizeBytes(getTableDirectory("counted"));

    QueryRun cold = cluster.getNearside().withoutScanCache().assertCold(checksumSql, expected);
    QueryRun warm = cluster.getNearside().withoutScanCache().assertWarm(checksumSql, expected);

    assertThat(cold.getIncrease("remote_read_bytes")).isEqualTo(tableBytes);
    assertThat(cold.traffic().bytesRead()).isBetween(tableBytes, tableBytes * 11 / 10);
    assertThat(warm.getIncrease("memory_read_bytes") + warm.getIncrease("disk_read_bytes"))
        .isEqualTo(tableBytes);
    assertThat(warm.getIncrease("remote_read_bytes")).isZero();
    assertThat(warm.getIncrease("misses")).isZero();

    // Other tests read these counters through JMX, so the system table must match.
    Snapshot table =
        CacheNodes.fromTable(
                cluster.getTrino().newSession()::execute, cluster.getNearside().catalog())
            .read();
    assertThat(table.totals()).containsKeys(warm.after().totals().keySet().toArray(String[]::new));
    for (String counter :
        Iterables.concat(
            DECODED_COUNTERS,
            List.of("hits", "misses", "remote_read_bytes", "memory_read_bytes"))) {
      assertThat(table.getTotal(counter)).as(counter).isEqualTo(warm.after().getTotal(counter));
    }
  }

  @Test
  @ProcessesOnly("Multiple nodes cannot share its cache directories")
  void cacheDisksListsEachDirectoryAndRemainingDiskStaysWarm() throws IOException {
    cluster.createTable("spread", "TEXTFILE", "SELECT * FROM tpch.tiny.lineitem");
    String checksumSql = cluster.buildChecksumQuery("spread");
    List<List<Object>> expected = cluster.getReferenceRows(checksumSql);
    Catalog catalog = cluster.getStorage().newNearsideCatalog("two_disks");
    Path small = cluster.resolvePath("disk-a");
    Path large = cluster.resolvePath("disk-b");
    InstrumentedCatalog twoDisks =
        cluster.createCatalog(
            catalog
                .with("fs.cache.directories", small + "," + large)
                .with("fs.cache.max-sizes", "32MB,64MB"));
    long tableBytes = twoDisks.assertCold(checksumSql, expected).getIncrease("remote_read_bytes");

    QueryResult disks =
        twoDisks
            .session()
            .execute(
                "SELECT node_id, directory, state, max_bytes, used_bytes > 0 AND writes > 0, errors FROM system.cache_disks ORDER BY 2");

    assertThat(disks.rows())
        .containsExactly(
            List.of("coordinator", small.toString(), "healthy", 32L << 20, true, 0L),
            List.of("coordinator", large.toString(), "healthy", 64L << 20, true, 0L));
    cluster.getTrino().dropCatalog(catalog);
    cluster.getTrino().getCoordinator().waitUntilClosed(large);
    QueryRun oneDiskRun =
        cluster
            .createCatalog(
                catalog.with("fs.cache.directories", large).with("fs.cache.max-sizes", "64MB"))
            .runQuery(checksumSql);
    assertThat(oneDiskRun.rows()).isEqualTo(expected);
    assertThat(oneDiskRun.getIncrease("remote_read_bytes")).isLessThan(tableBytes);
  }

  @Test
  void explainAnalyzeVerboseShowsPerScanMetrics() throws IOException {
    cluster.createTable("explained", "ORC", ORDERS);
    String explain = "EXPLAIN ANALYZE VERBOSE " + cluster.buildChecksumQuery("explained");

    QueryRun cold = cluster.getNearside().withoutScanCache().runQuery(explain);
    QueryRun warm = cluster.getNearside().withoutScanCache().runQuery(explain);

    assertThat(cold.rows().toString())
        .contains(formatMetric("nearsideMisses", cold.getIncrease("misses")))
        .contains(formatMetric("nearsideRemoteReadBytes", cold.getIncrease("remote_read_bytes")));
    assertThat(warm.rows().toString())
        .contains(formatMetric("nearsideHits", warm.getIncrease("hits")))
        .doesNotContain("nearsideMisses", "nearsideRemoteReadBytes");
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void cacheNodesAndExplainAnalyzeReportEachCacheLayer(String format) throws IOException {
    String table = "layered_" + format;
    cluster.createTable(cluster.newRowGroupWriterSession(100_000), table, format, ORDERS);
    String explain =
        "EXPLAIN ANALYZE VERBOSE SELECT max(o_comment) FROM %s WHERE o_custkey < 100"
            .formatted(table);

    QueryRun cold = cluster.getNearside().runQuery(explain);
    QueryRun filling = cluster.getNearside().runQuery(explain);
    QueryRun columns = cluster.getNearside().runQuery(explain);
    QueryRun fragment = cluster.getNearside().runQuery(explain);

    long columnBytes = filling.getIncrease("decoded_fill_bytes");
    long fragmentBytes = columns.getIncrease("decoded_fill_bytes");
    assertThat(fragmentBytes).isBetween(1L, columnBytes / 4);
    assertDecodedCounters(cold, Map.of("column_misses", 1L));
    assertDecodedCounters(
        filling,
        Map.of("column_misses", 1L, "column_fills", 1L, "decoded_fill_bytes", columnBytes));
    assertDecodedCounters(
        columns,
        Map.of(
            "column_hits",
            1L,
            "decoded_read_bytes",
            columnBytes,
            "fragment_fills",
            1L,
            "decoded_fill_bytes",
            fragmentBytes));
    assertDecodedCounters(
        fragment, Map.of("fragment_hits", 1L, "decoded_read_bytes", fragmentBytes));
  }

  @Test
  void dashboardAndAlertsUseOnlyExportedMetrics() throws IOException {
    Path monitoringDirectory = Path.of(System.getProperty("nearside.root"), "monitoring");
    String relabelling =
        Pattern.compile("&name (.*)")
            .matcher(Files.readString(monitoringDirectory.resolve("prometheus.yml")))
            .results()
            .findFirst()
            .orElseThrow()
            .group(1);
    long memoryBytesPerNode =
        cluster.getNearside().getCacheNodes().read().getTotal("memory_max_bytes")
            / cluster.getTrino().getNodes().size();
    Map<String, Double> exportedMetrics =
        Pattern.compile("(?m)^" + relabelling.replace(".+", "\\w+") + " (.*)")
            .matcher(cluster.getTrino().readMetrics())
            .results()
            .filter(metric -> metric.group(1).equals("nearside"))
            .collect(toMap(metric -> metric.group(2), metric -> Double.valueOf(metric.group(3))));

    assertThat(exportedMetrics).containsEntry("memory_max_bytes", (double) memoryBytesPerNode);
    for (String file : List.of("dashboard.json", "alerts.yml")) {
      assertThat(
              Pattern.compile("nearside_(\\w+)")
                  .matcher(Files.readString(monitoringDirectory.resolve(file)))
                  .results()
                  .map(use -> use.group(1)))
          .isNotEmpty()
          .isSubsetOf(exportedMetrics.keySet());
    }
  }

  @Test
  void nativeLogMessagesAppearInTrinoLog() {
    Trino.Node node = cluster.getTrino().getCoordinator();
    String directory = node.getCacheDirectory(cluster.getNearside().catalog()).toString();

    Await.waitUntil(
        "the log contains " + directory,
        () ->
            node.readLog()
                .lines()
                .anyMatch(line ->
                    line.matches(".*\tINFO\t.*\tio\\.nearside\t.*") && line.contains(directory)));
  }

  /**
   * Asserts that {@code cache_nodes} and the query plan both report {@code expected}, and zero for
   * the other decoded counters.
   */
  private static void assertDecodedCounters(QueryRun explained, Map<String, Long> expected) {
    for (String counter : DECODED_COUNTERS) {
      long count = expected.getOrDefault(counter, 0L);
      String name = "nearside" + LOWER_UNDERSCORE.to(UPPER_CAMEL, counter);
      assertThat(explained.getIncrease(counter)).as(counter).isEqualTo(count);
      if (count == 0) {
        assertThat(explained.rows().toString()).doesNotContain(name);
      } else {
        assertThat(explained.rows().toString()).contains(formatMetric(name, count));
      }
    }
  }

  private static String formatMetric(String name, long total) {
    return "'%s' = LongCount{total=%d}".formatted(name, total);
  }
}
