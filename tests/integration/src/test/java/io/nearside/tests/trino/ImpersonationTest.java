package io.nearside.tests.trino;

import static io.nearside.tests.trino.AccessAssertions.ROWS;
import static io.nearside.tests.trino.AccessAssertions.assertDeniedWhenCached;
import static io.nearside.tests.trino.AccessAssertions.buildQueriesByHitCounter;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@SqlTest
final class ImpersonationTest {
  private final SharedCluster cluster;
  private final CatalogPair hive;
  private final CatalogPair iceberg;

  ImpersonationTest(SharedCluster cluster) {
    this.cluster = cluster;
    hive =
        cluster.createCatalogPair(
            withImpersonation(cluster.getStorage().newHiveCatalog("hive_users")));
    iceberg =
        cluster.createCatalogPair(
            withImpersonation(cluster.getStorage().newIcebergCatalog("iceberg_users")));
  }

  @Test
  void textTableIsDeniedWithFileRangesCached() throws IOException {
    cluster.createTable("private_text", "TEXTFILE", ROWS);
    assertDeniedWhenCached(
        hive,
        getTableDirectory("private_text"),
        Map.of("hits", "SELECT checksum(word) FROM private_text"));
  }

  @Test
  void hiveTableIsDeniedWithEveryLayerCached() throws IOException {
    cluster.createTable("private_hive", "PARQUET", ROWS);
    assertDeniedWhenCached(
        hive, getTableDirectory("private_hive"), buildQueriesByHitCounter("private_hive"));
  }

  @Test
  void icebergTableIsDeniedWithEveryLayerCached() throws IOException {
    String directory = getTableDirectory("private_iceberg");
    iceberg
        .reference()
        .withUser(Hdfs.SUPERUSER)
        .execute(
            "CREATE TABLE private_iceberg %s AS %s"
                .formatted(cluster.getStorage().formatIcebergProperties(directory), ROWS));
    assertDeniedWhenCached(
        iceberg, directory + "/data", buildQueriesByHitCounter("private_iceberg"));
  }

  /** Trino reads a text file under 8MB while it opens the split, and a larger one lazily. */
  @ParameterizedTest
  @CsvSource({"TEXTFILE, 1300000", "ORC, 10", "PARQUET, 10", "AVRO, 10", "RCBINARY, 10"})
  void permissionErrorHasReferenceErrorCode(String format, int rowCount) throws IOException {
    String table = "refused_" + format.toLowerCase(Locale.ROOT);
    cluster.createTable(table, format, "SELECT id FROM " + generateIds(rowCount));
    cluster.getFiles().restrictToOwner(getTableDirectory(table), "alice");
    String sql = "SELECT sum(id) FROM " + table;
    CatalogPair bob =
        new CatalogPair(
            hive.referenceCatalog(),
            hive.reference().withUser("bob"),
            hive.nearside().withUser("bob"));

    bob.assertSameErrorCode(sql);
    hive.nearside().withUser("alice").runQuery(sql);
    bob.assertSameErrorCode(sql);
  }

  private static Catalog withImpersonation(Catalog catalog) {
    return catalog.with("hive.hdfs.impersonation.enabled", true);
  }
}
