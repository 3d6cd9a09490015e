package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests preloads, invalidations and {@code cache_tables}, and their access control. */
@SqlTest
final class OperationsTest {
  private static final String ROWS =
      "SELECT id, md5(to_big_endian_64(id)) AS hash, id % 3 AS part FROM " + generateIds(3_000);
  private static final String ACCESS_RULES =
      """
      {"tables": [
         {"user": "admin", "privileges": ["SELECT", "INSERT"]},
         {"table": "guarded_hidden", "privileges": []},
         {"table": "guarded_open", "privileges": ["SELECT"], "columns": [{"name": "hash", "allow": false}]},
         {"privileges": ["SELECT"]}],
       "schemas": [{"user": "admin", "owner": true}],
       "functions": [{"user": "admin|analyst", "privileges": ["EXECUTE"]}],
       "procedures": [{"privileges": ["EXECUTE"]}]}
      """;

  private final SharedCluster cluster;
  private final CatalogPair hive;
  private final CatalogPair iceberg;

  OperationsTest(SharedCluster cluster) {
    this.cluster = cluster;
    hive = cluster.getCatalogPair();
    iceberg = cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("operated"));
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"PARQUET", "ORC", "TEXTFILE", "iceberg"})
  void singlePartitionIsPreloadedAndInvalidated(String format) throws IOException {
    String table = "operated_" + format.toLowerCase(Locale.ROOT);
    CatalogPair catalogs = format.equals("iceberg") ? iceberg : hive;
    if (catalogs.equals(iceberg)) {
      catalogs
          .reference()
          .execute(
              "CREATE TABLE %s %s AS %s"
                  .formatted(
                      table,
                      cluster
                          .getStorage()
                          .formatIcebergProperties(
                              getTableDirectory(table), "partitioning = ARRAY['part']"),
                      ROWS));
    } else {
      createPartitionedTable(table, format);
    }
    Session session = catalogs.nearside().session();
    String sql = "SELECT checksum(hash) FROM " + table;
    String preloadTemplate =
        "SELECT sum(splits), sum(remote_read_bytes) > 0, sum(unkept_bytes) FROM TABLE(system.cache_preload(schema_name => 'test', table_name => '%s'%%s))"
            .formatted(table);

    assertThat(
            session
                .execute(
                    preloadTemplate.formatted(
                        ", partition_name => 'PART=1', columns => ARRAY['Hash']"))
                .rows())
        .containsExactly(List.of(1L, true, 0L));
    assertThat(
            catalogs
                .assertMatchesReference(1, sql + " WHERE part = 1")
                .getFirst()
                .traffic()
                .bytesRead())
        .isZero();
    assertThat(session.execute(preloadTemplate.formatted("")).rows())
        .containsExactly(List.of(3L, true, 0L));
    assertThat(session.execute(preloadTemplate.formatted("")).rows())
        .containsExactly(List.of(3L, false, 0L));

    session.execute(
        "CALL system.cache_invalidate(schema_name => 'test', table_name => '%s', partition_name => 'part=2')"
            .formatted(table));
    assertThat(catalogs.assertMatchesReference(1, sql).getFirst().traffic().filesOpened()).isOne();
    session.execute("CALL system.cache_invalidate('TEST', '%s')".formatted(table));
    assertThat(catalogs.assertMatchesReference(1, sql).getFirst().traffic().filesOpened())
        .isEqualTo(3);
  }

  @Test
  @ProcessesOnly("A worker receives an invalidation only with its next split")
  void invalidationCoversEveryLayerAndFreesSpace() throws IOException {
    cluster.createTable("swapped_in", "PARQUET", "SELECT id + 1 AS id FROM " + generateIds(1_000));
    cluster.createTable("swapped", "PARQUET", "SELECT id + 2 AS id FROM " + generateIds(1_000));
    String sql = "SELECT sum(id) FROM swapped WHERE id < 50";
    List<List<Object>> oldRows = hive.assertServedFromFragments(sql).rows();
    cluster
        .getFiles()
        .replacePreservingModificationTime(
            cluster.downloadOnlyFile("swapped_in"),
            cluster.getFiles().listFiles(getTableDirectory("swapped")).getFirst().path());
    assertThat(hive.nearside().runQuery(sql).rows())
        .isEqualTo(oldRows)
        .isNotEqualTo(cluster.getReferenceRows(sql));

    Session session = hive.nearside().session();
    session.execute("CALL system.cache_invalidate('test', 'swapped')");
    Await.waitUntil(
        "the table is purged",
        () ->
            session
                .execute(
                    "SELECT sum(memory_bytes + disk_bytes) FROM system.cache_tables WHERE table_name = 'swapped'")
                .getOnlyValue()
                .equals(0L));
    hive.assertMatchesReference(1, sql);
  }

  @Test
  void errorNamesInvalidArgument() throws IOException {
    createPartitionedTable("mistaken", "ORC");
    Map<String, String> messagesByArguments =
        Map.of(
            "'test', 'absent'", "'test.absent' not found",
            "'test', NULL", "table_name must be given",
            "'test', 'mistaken', 'part=9'", "has no partition 'part=9'",
            "'test', 'mistaken', 'day=1'", "a value for each of [part]",
            "'test', 'mistaken', '1'", "must be like");
    messagesByArguments.forEach((arguments, expectedMessage) -> {
      assertFails(
          hive.nearside().session(),
          "CALL system.cache_invalidate(%s)".formatted(arguments),
          expectedMessage);
      assertFails(hive.nearside().session(), formatPreloadQuery(arguments), expectedMessage);
    });
    assertFails(
        hive.nearside().session(),
        formatPreloadQuery("'test', 'mistaken', NULL, ARRAY['nope']"),
        "has no column 'nope'");
    assertThat(hive.nearside().session().execute("SHOW TABLES FROM system").getColumn("Table"))
        .contains("cache_tables", "cache_nodes");
  }

  @Test
  void cancelledPreloadEndsAndCanBeRunAgain() throws IOException {
    cluster.createTable(
        "long_load",
        "ORC",
        "SELECT md5(to_big_endian_64(id)) AS hash FROM " + generateIds(500_000));
    Session session = hive.nearside().session();
    // The second branch effectively never finishes, so the query is still running when it is
    // killed.
    cluster.assertKilled(
        session,
        formatPreloadQuery("'test', 'long_load'")
            + " UNION ALL SELECT '', sum(l_partkey), 0, 0, 0 FROM tpch.sf1000.lineitem",
        progress -> progress.getState().equals("RUNNING"));

    session.execute(formatPreloadQuery("'test', 'long_load'"));
    hive.assertServedInFirstRun(cluster.buildChecksumQuery("long_load"));
  }

  @Test
  void accessControlAppliesToProceduresAndSystemTables() throws IOException {
    createPartitionedTable("guarded_open", "ORC");
    createPartitionedTable("guarded_hidden", "ORC");
    Session session =
        cluster
            .createCatalog(
                cluster
                    .getStorage()
                    .newNearsideCatalog("controlled")
                    .with("hive.security", "file")
                    .with(
                        "security.config-file",
                        Files.writeString(cluster.resolvePath("access.json"), ACCESS_RULES)))
            .session();
    Session admin = session.withUser("admin");
    Session analyst = session.withUser("analyst");
    String tableNamesSql = "SELECT DISTINCT table_name FROM system.cache_tables";

    admin.execute(formatPreloadQuery("'test', 'guarded_hidden'"));
    analyst.execute(formatPreloadQuery("'test', 'guarded_open', NULL, ARRAY['id']"));
    assertFails(analyst, formatPreloadQuery("'test', 'guarded_open'"), "Access Denied");
    assertFails(analyst, formatPreloadQuery("'test', 'guarded_hidden', 'part=9'"), "Access Denied");

    assertThat(admin.execute(tableNamesSql).getColumn("table_name"))
        .containsExactlyInAnyOrder("guarded_open", "guarded_hidden");
    assertThat(analyst.execute(tableNamesSql).getColumn("table_name"))
        .containsExactly("guarded_open");
    assertFails(session.withUser("guest"), tableNamesSql, "Access Denied");

    admin.execute("SELECT max(id) FROM guarded_hidden");
    String adviceSql = "SELECT table_name FROM system.cache_advice";
    assertThat(admin.execute(adviceSql).getColumn("table_name")).containsExactly("guarded_hidden");
    assertThat(analyst.execute(adviceSql).rows()).isEmpty();

    assertFails(analyst, "CALL system.cache_invalidate('test', 'guarded_open')", "Access Denied");
    admin.execute("CALL system.cache_invalidate('test', 'guarded_open')");
  }

  private void createPartitionedTable(String table, String format) throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"), table, format, ROWS, "partitioned_by = ARRAY['part']");
  }

  private static String formatPreloadQuery(String arguments) {
    return "SELECT * FROM TABLE(system.cache_preload(%s))".formatted(arguments);
  }

  private static void assertFails(Session session, String sql, String expectedMessage) {
    assertThatThrownBy(() -> session.execute(sql), sql).hasMessageContaining(expectedMessage);
  }
}
