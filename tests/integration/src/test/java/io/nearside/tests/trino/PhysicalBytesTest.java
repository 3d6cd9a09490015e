package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/**
 * Tests that the reported physical input bytes, which scan limits and quotas use, approximate those
 * of the reference catalog and never exceed them.
 */
@SqlTest
final class PhysicalBytesTest {
  private static final int ROWS_PER_GROUP = 50_000;
  private static final List<String> TABLES = List.of("scanned_parquet", "scanned_orc");

  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  PhysicalBytesTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    // With these properties, both catalogs read only the required columns and the metadata.
    catalogs =
        cluster
            .getCatalogPair()
            .withCatalogProperty("orc_tiny_stripe_threshold", "1B")
            .withCatalogProperty("orc_max_merge_distance", "1B");
    for (String table : TABLES) {
      cluster.createTable(
          cluster.newRowGroupWriterSession(ROWS_PER_GROUP),
          table,
          table.replace("scanned_", ""),
          """
          SELECT id, id * 7919 % 100003 * 2 AS code, to_hex(sha256(to_big_endian_64(id))) AS hash,
            CAST(ROW(id * id) AS ROW(square bigint)) AS nested
          FROM
          """
              + generateIds(4 * ROWS_PER_GROUP));
    }
  }

  @BeforeEach
  void backdateTables() throws IOException {
    for (String table : TABLES) {
      cluster.getFiles().backdateFiles(getTableDirectory(table));
    }
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void everyRunReportsReferencePhysicalBytes(String table) throws IOException {
    for (String query :
        List.of(
            "SELECT max(hash), sum(nested.square) FROM %s",
            "SELECT max(hash) FROM %s WHERE code < 9000",
            "SELECT max(hash) FROM %s WHERE id BETWEEN 50000 AND 149999")) {
      cluster.getFiles().backdateFiles(getTableDirectory(table));
      assertReportsReferenceBytes(query.formatted(table), 5, 0.8);
    }
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void hitExcludesPrunedRowGroupsAndUnloadedColumns(String table) throws IOException {
    catalogs.assertServedAfterFilling("SELECT max(hash), sum(id), sum(code) FROM " + table);

    assertReportsReferenceBytes(
        "SELECT max(hash) FROM %s WHERE id = 50001".formatted(table), 3, 0.8);
    assertReportsReferenceBytes(
        "SELECT max(hash) FROM %s WHERE id * id = 2".formatted(table), 1, 0);
    assertReportsReferenceBytes(
        "SELECT count(*) FROM %s WHERE code = 50001".formatted(table), 3, 0.5);
  }

  @Test
  void scanLimitAppliesToCachedQuery() throws IOException {
    String select = "SELECT max(hash) FROM scanned_parquet";
    catalogs.assertServedAfterFilling(select);
    Session limited = catalogs.nearside().session().with("query_max_scan_physical_bytes", "100kB");

    // The query must run long, because Trino checks the scan limit only once a second.
    assertThatThrownBy(() ->
            limited.execute(
                "SELECT sum(x + y) FROM (%s) t(hash), UNNEST(sequence(1, length(hash) * 150)) a(x),"
                        .formatted(select)
                    + " UNNEST(sequence(1, 9999 + x % 2)) b(y), UNNEST(sequence(1, 9999 + y % 2))"))
        .hasMessageContaining("Exceeded scan limit");
    cluster.getTrino().waitUntilNoTasks();
  }

  @Test
  void savedBytesEqualPhysicalBytesOfHits() throws IOException {
    cluster.createTable("saved", "parquet", "SELECT * FROM tpch.tiny.orders");
    String select = "SELECT sum(o_custkey) FROM saved";
    catalogs.assertServedAfterFilling(select);
    Session session = catalogs.nearside().session();
    String savedBytesSql =
        "SELECT sum(saved_bytes) FROM system.cache_tables WHERE table_name = 'saved'";
    long savedBefore = (Long) session.execute(savedBytesSql).getOnlyValue();
    CacheNodes.Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();

    long reportedBytes = session.execute(select).physicalInputBytes();

    cluster.getTrino().waitUntilNoTasks();
    assertThat(reportedBytes)
        .isEqualTo(catalogs.reference().execute(select).physicalInputBytes())
        .isEqualTo((Long) session.execute(savedBytesSql).getOnlyValue() - savedBefore)
        .isEqualTo(
            catalogs
                .nearside()
                .getCacheNodes()
                .waitUntilIdle()
                .getIncrease("decoded_saved_bytes", before));
  }

  private void assertReportsReferenceBytes(String sql, int runCount, double minFraction) {
    long referenceBytes = catalogs.reference().execute(sql).physicalInputBytes();
    for (int run = 1; run <= runCount; run++) {
      assertThat(catalogs.nearside().session().execute(sql).physicalInputBytes())
          .as("run %d of %s", run, sql)
          .isBetween(1 + (long) (referenceBytes * minFraction), referenceBytes);
      catalogs.nearside().getCacheNodes().waitUntilIdle();
    }
  }
}
