package io.nearside.tests.trino;

import static io.nearside.tests.trino.AccessAssertions.ROWS;
import static io.nearside.tests.trino.AccessAssertions.assertDenied;
import static io.nearside.tests.trino.AccessAssertions.assertDeniedWhenCached;
import static io.nearside.tests.trino.AccessAssertions.buildQueriesByHitCounter;
import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.Kdc;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/**
 * Tests impersonation on an HDFS that requires Kerberos. A system property enables impersonation,
 * so these tests also fail if Nearside reads that setting only from the catalog file.
 */
@DisruptiveSqlTest
final class KerberosTest {
  private final Kdc kdc;
  private final TestStorage storage;
  private final HdfsFiles files;
  private final TrinoCluster trino;
  private final CatalogPair hive;
  private final CatalogPair iceberg;

  KerberosTest(SharedCluster cluster) throws IOException {
    kdc = new Kdc(cluster.resolvePath("kerberos/kdc"));
    storage = TestStorage.startWithKerberos(cluster.resolvePath("kerberos"), kdc);
    files = storage.getHdfs().getFiles();
    trino =
        cluster
            .newTrinoBuilder("kerberos/trino")
            .addPlugins(Plugin.ICEBERG)
            .enableDynamicCatalogs()
            .addJvmOption(kdc.getJvmOption())
            .addJvmOption("-Dhive.hdfs.impersonation.enabled=" + Catalog.TRUE_FROM_ENVIRONMENT)
            .start();
    hive = createCatalogPair(storage.newHiveCatalog("hive"));
    iceberg = createCatalogPair(storage.newIcebergCatalog("iceberg"));
    hive.reference().execute("CREATE SCHEMA " + SCHEMA);
  }

  @AfterAll
  void stopServers() throws IOException {
    try (kdc;
        storage) {
      trino.close();
    }
  }

  @Test
  void catalogWithoutTicketIsRefused() throws IOException {
    createHiveTable("authenticated", "ORC");
    Catalog catalog = storage.newNearsideCatalog("no_ticket");
    trino.createCatalog(catalog);

    assertThatThrownBy(() -> newSession(catalog).execute("SELECT max(word) FROM authenticated"))
        .hasStackTraceContaining("SIMPLE authentication is not enabled");
  }

  @Test
  void hiveTableIsDeniedWithEveryLayerCached() throws IOException {
    assertDeniedWhenCached(
        hive, createHiveTable("private_hive", "PARQUET"), buildQueriesByHitCounter("private_hive"));
  }

  /** A text reader continues to the end of the file, so each split also checks for a writer. */
  @Test
  void textTableIsDeniedWithFileRangesCached() throws IOException {
    assertDeniedWhenCached(
        hive,
        createHiveTable("private_text", "TEXTFILE"),
        Map.of("hits", "SELECT checksum(word) FROM private_text"));
  }

  @Test
  void icebergTableIsDeniedWithEveryLayerCached() throws IOException {
    String directory = getTableDirectory("private_iceberg");
    iceberg
        .reference()
        .execute(
            "CREATE TABLE private_iceberg %s AS %s"
                .formatted(storage.formatIcebergProperties(directory), ROWS));
    assertDeniedWhenCached(
        iceberg, directory + "/data", buildQueriesByHitCounter("private_iceberg"));
  }

  /**
   * Data is cached only after a status call on a pooled thread. With a private directory, that call
   * fails for any user but the owner, including Trino's principal and the thread's previous user.
   */
  @Test
  void versionChecksAndPreloadsRunAsEachQuerysUser() throws IOException {
    for (String user : List.of("alice", "bob")) {
      InstrumentedCatalog owner = hive.nearside().withUser(user);
      String table = "owned_by_" + user;
      String directory = createHiveTable(table, "ORC");
      files.setOwner(directory, user);
      files.setPermission(directory, "700");
      String sql = "SELECT checksum(word) FROM " + table;
      String preloadSql =
          "SELECT * FROM TABLE(system.cache_preload('%s', '%s'))".formatted(SCHEMA, table);
      List<List<Object>> expected = hive.reference().execute(sql).rows();

      owner.assertCold(sql, expected);
      assertOnlyHits(owner.assertRowsInEachRun(1, sql, expected).getFirst());

      files.backdateFiles(directory);
      owner.runQuery(preloadSql);
      assertOnlyHits(owner.assertRowsInEachRun(1, sql, expected).getFirst());

      assertDenied(hive.nearside().withUser("eve"), sql, "eve");
      assertDenied(hive.nearside().withUser("eve"), preloadSql, "eve");
    }
  }

  private static void assertOnlyHits(QueryRun run) {
    assertThat(run.getIncrease("hits") + run.getDecodedHitCount()).as("hits").isPositive();
    assertThat(run.getIncrease("misses")).as("misses").isZero();
  }

  private CatalogPair createCatalogPair(Catalog delegate) {
    Catalog reference = kdc.configureCatalog(delegate, storage.getHdfs());
    Catalog cached =
        reference.withName(delegate.name() + "_cached").withNearside().withDisk("64MB");
    trino.createCatalog(reference);
    trino.createCatalog(cached);
    return new CatalogPair(
        reference,
        newSession(reference),
        new InstrumentedCatalog(storage.getHdfs(), trino, cached, newSession(cached)));
  }

  private Session newSession(Catalog catalog) {
    return trino.newSession().withSchema(catalog, SCHEMA).withUser(Hdfs.SUPERUSER);
  }

  /** Returns the table's directory. */
  @CanIgnoreReturnValue
  private String createHiveTable(String table, String format) throws IOException {
    String directory = getTableDirectory(table);
    hive.reference()
        .with("hive.compression_codec", "NONE")
        .execute(
            "CREATE TABLE %s %s AS %s"
                .formatted(table, storage.formatHiveProperties(format, directory), ROWS));
    files.backdateFiles(directory);
    return directory;
  }
}
