package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * The access history, {@code cache_advice}, {@code cache_sizing} and {@code nearside.auto-policy}.
 */
@SqlTest
final class AdvisorTest {
  private static final String ADVICE_SQL =
      "SELECT table_name, advised_window FROM system.cache_advice";

  private final SharedCluster cluster;
  private final String recentPartitionSql;

  AdvisorTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    // The newest partition is tomorrow's, so its age stays within one day if the test spans
    // midnight.
    LocalDate today = LocalDate.now(ZoneOffset.UTC);
    recentPartitionSql =
        "SELECT max(a) FROM advised_daily WHERE dt >= DATE '%s' AND shop <> 'a_secret_literal'"
            .formatted(today.plusDays(1));
    cluster.createOrcTable(
        "advised_daily",
        "partitioned_by = ARRAY['shop', 'dt']",
        "SELECT id AS a, id AS b, id AS c, id AS d, 'a_secret_value' AS shop, DATE '%s' - INTERVAL '10' DAY * (id %% 4) AS dt FROM %s"
            .formatted(today.plusDays(1), generateIds(4_000)));
    cluster.createTable(
        "advised_text", "TEXTFILE", "SELECT id AS a, id AS b FROM " + generateIds(100));
  }

  @Test
  void adviceAndSizingIncludeCurrentDayScansWithCacheDisabled() throws IOException {
    Session session = cluster.createCatalog(newCatalog("sized")).session();
    assertThat(session.execute("SELECT rank, reason FROM system.cache_advice").rows())
        .containsExactly(Arrays.asList(null, "No scans have been recorded"));
    Session cacheOffSession = session.with("sized.cache_mode", "off");
    executeRepeatedly(cacheOffSession.withUser("a_secret_user"), recentPartitionSql);
    cacheOffSession.execute("SELECT max(b) FROM advised_daily");
    cacheOffSession.execute("SELECT max(a) FROM advised_text");

    long partitionBytes =
        (long)
            cluster
                .newReferenceSession()
                .execute(recentPartitionSql.replace("max(a)", "max(\"$file_size\")"))
                .getOnlyValue();
    assertThat(
            session
                .execute("SELECT rank, table_name, advised_window, bytes FROM system.cache_advice")
                .rows())
        .satisfiesExactly(
            // The query reads two of the four columns.
            row ->
                assertThat(row)
                    .containsExactly(1L, "advised_daily", "1d", Math.round(partitionBytes / 2.0)),
            row -> assertThat(row).containsExactly(2L, "advised_text", "none", 0L));
    assertThat(
            session
                .execute("SELECT daily_read_bytes FROM system.cache_advice WHERE rank = 2")
                .getOnlyValue())
        .isEqualTo(
            cluster
                .newReferenceSession()
                .execute("SELECT max(\"$file_size\") FROM advised_text")
                .getOnlyValue());
    assertThat(
            session
                .execute("SELECT * FROM TABLE(system.cache_advice(scorer => ' Reach'))")
                .getColumn("reason")
                .getFirst())
        .asString()
        .contains("by 2 users");

    // The coordinator runs splits only in a single-node cluster.
    int workerCount = Math.max(1, cluster.getTrino().getNodes().size() - 1);
    String sizingSql = "SELECT capacity_bytes, expected_hit_rate > 0.3 FROM %s WHERE multiple = 2";
    assertThat(session.execute(sizingSql.formatted("system.cache_sizing")).rows())
        .containsExactly(List.of(workerCount * (1024L << 20), true));
    assertThat(
            session
                .execute(sizingSql.formatted("TABLE(system.cache_sizing(capacity => '8B'))"))
                .rows())
        .containsExactly(List.of(16L, false));
    for (Path file : listHistoryFiles("sized")) {
      assertThat(Files.readString(file, ISO_8859_1))
          .contains("advised_daily")
          .doesNotContain("a_secret");
    }
  }

  @Test
  void planIsAppliedAfterRestartAndNewTablesUseDefaultPolicy() throws IOException {
    Catalog catalog = newCatalog("applied").with("nearside.auto-policy", true);
    InstrumentedCatalog first = cluster.createCatalog(catalog);
    executeRepeatedly(first.session(), recentPartitionSql);
    first.session().execute(ADVICE_SQL);
    cluster.getTrino().dropCatalogAndWait(catalog);

    InstrumentedCatalog hive = cluster.createCatalog(catalog).withoutScanCache();
    Await.waitUntil(
        "the plan is applied",
        () -> runAndGetDecisions(hive, recentPartitionSql, "advised_daily").contains("advised"));
    assertThat(
            runAndGetDecisions(
                hive, recentPartitionSql.replace("max(a)", "max(c)"), "advised_daily"))
        .contains("unadvised_columns");
    String oldPartitionsSql =
        "SELECT max(a) FROM advised_daily WHERE dt < current_date - INTERVAL '5' DAY";
    assertThat(runAndGetDecisions(hive, oldPartitionsSql, "advised_daily")).contains("unadvised");
    hive.assertWarm(oldPartitionsSql, cluster.getReferenceRows(oldPartitionsSql));
    assertThat(runAndGetDecisions(hive, "SELECT max(a) FROM advised_text", "advised_text"))
        .containsExactly("default");
  }

  @Test
  void corruptOrMissingHistoryAffectsOnlyAdvice() throws IOException {
    InstrumentedCatalog hive = cluster.createCatalog(newCatalog("damaged"));
    String reasonsSql = "SELECT reason FROM system.cache_advice WHERE rank IS NULL";
    executeRepeatedly(hive.session(), recentPartitionSql);
    assertThat(hive.session().execute(reasonsSql).rows()).isEmpty();
    for (Path file : listHistoryFiles("damaged")) {
      Files.writeString(
          file, Files.readString(file, ISO_8859_1).replace("advised", "damaged"), ISO_8859_1);
    }
    assertThat(hive.session().execute(reasonsSql).rows().toString())
        .contains("is damaged or cut short");

    // A regular file at this path prevents the directory from being recreated.
    MoreFiles.deleteRecursively(
        getHistoryDirectory("damaged"), RecursiveDeleteOption.ALLOW_INSECURE);
    Files.createFile(getHistoryDirectory("damaged"));
    hive.assertRowsInEachRun(2, recentPartitionSql, cluster.getReferenceRows(recentPartitionSql));
    assertThat(hive.session().execute(reasonsSql).rows().toString())
        .contains("Cannot save the history");
    assertThat(hive.getCacheNodes().read().getTotal("unrecorded_scans")).isEqualTo(2);

    Files.delete(getHistoryDirectory("damaged"));
    executeRepeatedly(hive.session(), recentPartitionSql);
    assertThat(hive.session().execute(ADVICE_SQL).rows())
        .containsExactly(List.of("advised_daily", "1d"));
  }

  @Test
  void icebergScansAreRecordedAndClusterStatsAreCollected() {
    Catalog catalog =
        cluster
            .getStorage()
            .newIcebergCatalog("surveyed")
            .withNearside()
            .with("nearside.preload-url", cluster.getTrino().getInternalUrl());
    Session session = cluster.createCatalog(catalog).session();
    session.execute(
        "CREATE TABLE advised_iceberg %s AS SELECT 1 AS a, current_date + INTERVAL '1' DAY AS dt"
            .formatted(
                cluster
                    .getStorage()
                    .formatIcebergProperties("/advised", "partitioning = ARRAY['day(dt)']")));
    executeRepeatedly(session, "SELECT max(a + 1) FROM advised_iceberg");
    assertThat(session.execute(ADVICE_SQL).rows())
        .containsExactly(List.of("advised_iceberg", "1d"));
    String hasStatsQuerySql =
        "SELECT count(*) > 0 FROM system.runtime.queries WHERE source = 'nearside-advisor' AND state = 'FINISHED' AND query LIKE '%\"surveyed\"%'";
    Await.waitUntil(
        "the cluster statistics query has finished",
        () ->
            cluster.getTrino().newSession().execute(hasStatsQuerySql).getOnlyValue().equals(true));
    cluster.getTrino().dropCatalog(catalog);
  }

  @Test
  void errorNamesInvalidPropertyOrArgument() {
    Map.of(
            "nearside.advisor-scorer",
            "warmth",
            "nearside.advisor-heat-threshold",
            "0",
            "nearside.advisor-capacity",
            "0B")
        .forEach((name, value) ->
            assertThatThrownBy(
                    () -> cluster.createCatalog(newCatalog("mistaken").with(name, value)))
                .hasMessageContaining("Invalid " + name));
    assertThatThrownBy(() ->
            cluster
                .getNearside()
                .session()
                .execute("SELECT * FROM TABLE(system.cache_advice(capacity => 'big'))"))
        .hasMessageContaining("Invalid capacity: \"big\" is not a size");
  }

  private Catalog newCatalog(String name) {
    return cluster
        .getStorage()
        .newNearsideCatalog(name)
        .withDisk("512MB")
        .with("nearside.state-directory", cluster.resolvePath("advised-state"));
  }

  private Path getHistoryDirectory(String catalog) {
    return cluster.resolvePath("advised-state").resolve("history").resolve(catalog);
  }

  private List<Path> listHistoryFiles(String catalog) throws IOException {
    List<Path> files = MoreFiles.listFiles(getHistoryDirectory(catalog));
    assertThat(files).isNotEmpty();
    return files;
  }

  private static void executeRepeatedly(Session session, String sql) {
    for (int run = 0; run < 12; run++) {
      session.execute(sql);
    }
  }

  private static List<Object> runAndGetDecisions(InstrumentedCatalog hive, String sql, String table)
      throws IOException {
    hive.runQuery(sql);
    return hive.getLastDecisions(table);
  }
}
