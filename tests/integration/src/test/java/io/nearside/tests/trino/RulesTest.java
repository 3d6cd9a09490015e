package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Await;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests how the rules file, table tags and session properties control admission. */
@SqlTest
final class RulesTest {
  private static final String RULES =
      """
      {"default": "bypass", "rules": [
        {"table": "ruled_secret", "cache": false},
        {"table": "ruled_volatile", "memory_only": true},
        {"table": "ruled_rationed", "quota": "300kB"},
        {"table": "ruled_daily.*", "partition_column": "dt", "last": "7d"},
        {"table": "ruled_edited|ruled_modes"}
      ]}
      """;

  private final SharedCluster cluster;
  private final Path rules;
  private final InstrumentedCatalog hive;

  RulesTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    rules = Files.writeString(cluster.resolvePath("ruled.json"), RULES);
    hive =
        cluster.createCatalog(
            cluster
                .getStorage()
                .newNearsideCatalog("ruled")
                .withDisk("32MB")
                .with("nearside.rules-file", rules));
  }

  @Test
  void exclusionOverridesTagsSessionAndPreload() throws IOException {
    String sql =
        createTextTable(
            "ruled_secret", ", extra_properties = MAP(ARRAY['nearside.cache'], ARRAY['true'])");
    List<QueryRun> runs =
        withCacheMode("fill").assertRowsInEachRun(2, sql, cluster.getReferenceRows(sql));
    assertThatThrownBy(() ->
            hive.session()
                .execute("SELECT * FROM TABLE(system.cache_preload('test', 'ruled_secret'))"))
        .hasMessageContaining("a rule excludes it");

    assertThat(hive.isTextOnDisk("ruled_secret")).isFalse();
    assertThat(
            getCacheTablesRow(
                "ruled_secret",
                "sum(memory_bytes + disk_bytes), max(last_decision), sum(bypassed_bytes['excluded'])"))
        .containsExactly(0L, "excluded", 2 * runs.getFirst().getIncrease("bypassed_read_bytes"));
  }

  @Test
  void memoryOnlyTableIsNotWrittenToDisk() throws IOException {
    String sql = createTextTable("ruled_volatile", "");
    withCacheMode("fill").assertColdThenWarm(sql, cluster.getReferenceRows(sql));
    assertThat(hive.isTextOnDisk("ruled_volatile")).isFalse();
  }

  @Test
  void tableStaysWithinItsQuota() throws IOException {
    cluster.createOrcTable(
        "ruled_rationed",
        "partitioned_by = ARRAY['part']",
        "SELECT md5(to_big_endian_64(id)) AS hash, id % 10 AS part FROM " + generateIds(50_000));
    String sql = cluster.buildChecksumQuery("ruled_rationed");
    hive.session().execute("SELECT * FROM TABLE(system.cache_preload('test', 'ruled_rationed'))");
    hive.assertRowsInEachRun(2, sql, cluster.getReferenceRows(sql));
    assertThat(
            getCacheTablesRow(
                "ruled_rationed",
                "sum(quota_bytes), every(disk_bytes BETWEEN 1 AND quota_bytes), sum(element_at(bypassed_bytes, 'over_quota')) > 0"))
        .containsExactly(300L << 10, true, true);
  }

  @Test
  void onlyPartitionsInWindowAreAdmitted() throws IOException {
    String days = "SELECT id, current_date - INTERVAL '5' DAY * id AS dt FROM " + generateIds(5);
    cluster.createOrcTable("ruled_daily", "partitioned_by = ARRAY['dt']", days);
    InstrumentedCatalog iceberg =
        cluster.createCatalog(
            cluster
                .getStorage()
                .newIcebergCatalog("ruled_iceberg")
                .withNearside()
                .with("nearside.rules-file", rules));
    iceberg
        .session()
        .execute(
            "CREATE TABLE ruled_daily_iceberg %s AS %s"
                .formatted(
                    cluster
                        .getStorage()
                        .formatIcebergProperties("/ruled", "partitioning = ARRAY['day(dt)']"),
                    days));

    for (InstrumentedCatalog catalog : List.of(hive, iceberg)) {
      String sql = "SELECT sum(id) FROM ruled_daily" + (catalog.equals(hive) ? "" : "_iceberg");
      assertThat(catalog.withoutScanCache().assertRowsInEachRun(2, sql, List.of(List.of(10L))))
          .extracting(run -> run.getIncrease("misses"))
          .containsExactly(5L, 3L);
    }
  }

  @Test
  void unlistedTableIsAdmittedOnlyByTagOrSession() throws IOException {
    String taggedSql =
        createTextTable(
            "ruled_tagged", ", extra_properties = MAP(ARRAY['nearside.cache'], ARRAY['true'])");
    hive.assertColdThenWarm(taggedSql, cluster.getReferenceRows(taggedSql));

    String unlistedSql = createTextTable("ruled_unlisted", "");
    hive.assertCold(unlistedSql, cluster.getReferenceRows(unlistedSql));
    assertThat(getCacheTablesRow("ruled_unlisted", "rule, last_decision, hit_rate"))
        .containsExactly("default: bypass", "not_listed", 0.0);
    withCacheMode("fill").assertCold(unlistedSql, cluster.getReferenceRows(unlistedSql));
    hive.assertWarm(unlistedSql, cluster.getReferenceRows(unlistedSql));
  }

  @Test
  void cacheModeControlsReadsAndFills() throws IOException {
    cluster.createTable("ruled_modes", "PARQUET", "SELECT id FROM " + generateIds(1_000));
    String sql = cluster.buildChecksumQuery("ruled_modes");
    List<List<Object>> expected = cluster.getReferenceRows(sql);

    withCacheMode("read_only").assertCold(sql, expected);
    assertThat(withCacheMode("fill").assertCold(sql, expected).getIncrease("column_fills")).isOne();
    withCacheMode("READ_ONLY").assertWarm(sql, expected).assertServedFromDecodedCache(sql);
    assertThat(
            withCacheMode("off")
                .assertRowsInEachRun(1, sql, expected)
                .getFirst()
                .traffic()
                .filesOpened())
        .isOne();
    assertThatThrownBy(() -> withCacheMode("fill_if_admitted").runQuery(sql))
        .hasMessageContaining("READ_ONLY");
  }

  @Test
  void rulesFileIsReloadedAndErrorsAreReported() throws IOException {
    String sql = createTextTable("ruled_edited", "");
    hive.assertColdThenWarm(sql, cluster.getReferenceRows(sql));

    updateRules(
        RULES.replace("quota", "qouta"),
        () -> String.valueOf(getRulesError()).contains("`qouta` at line 4. Did you mean `quota`?"));
    hive.assertWarm(sql, cluster.getReferenceRows(sql));
    updateRules(
        RULES.replace("ruled_secret", "ruled_secret|ruled_edited"),
        () ->
            getCacheTablesRow("ruled_edited", "sum(memory_bytes + disk_bytes)")
                .equals(List.of(0L)));
    Await.waitUntil("the text is purged", () -> !hive.isTextOnDisk("a row of ruled_edited"));
    Await.waitUntil("no node reports an error", () -> getRulesError() == null);
  }

  private void updateRules(String text, Await.Condition isReloaded) throws IOException {
    Files.writeString(rules, text);
    Await.waitUntil("the rules file is reloaded", isReloaded);
  }

  private Object getRulesError() {
    return hive.session().execute("SELECT max(rules_error) FROM system.cache_nodes").getOnlyValue();
  }

  private InstrumentedCatalog withCacheMode(String mode) {
    return hive.withSession(hive.session().with("ruled.cache_mode", mode));
  }

  private List<Object> getCacheTablesRow(String table, String columns) {
    return getOnlyElement(
        hive.session()
            .execute(
                "SELECT %s FROM system.cache_tables WHERE table_name = '%s'"
                    .formatted(columns, table))
            .rows());
  }

  private String createTextTable(String table, String moreProperties) throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        table,
        "TEXTFILE",
        "SELECT 'a row of %s' AS word".formatted(table),
        "null_format = ''" + moreProperties);
    return "SELECT word FROM " + table;
  }
}
