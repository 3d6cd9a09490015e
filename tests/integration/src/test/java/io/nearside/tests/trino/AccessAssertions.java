package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * Asserts that HDFS permissions apply to the cached data of a table that contains {@link #ROWS}.
 */
final class AccessAssertions {
  static final String ROWS =
      "SELECT id % 16 AS slot, 'secret ' || CAST(id AS varchar) AS word FROM " + generateIds(4_000);

  private AccessAssertions() {}

  static Map<String, String> buildQueriesByHitCounter(String table) {
    return Map.of(
        "column_hits",
        "SELECT checksum(word) FROM " + table,
        "fragment_hits",
        "SELECT checksum(word) FROM %s WHERE slot = 3".formatted(table));
  }

  /** {@code queriesByHitCounter} maps each layer's hit counter to a query that it serves. */
  static void assertDeniedWhenCached(
      CatalogPair catalogs, String directory, Map<String, String> queriesByHitCounter)
      throws IOException {
    HdfsFiles files = catalogs.nearside().hdfs().getFiles();
    InstrumentedCatalog alice = catalogs.nearside().withUser("alice");
    InstrumentedCatalog bob = catalogs.nearside().withUser("bob");
    files.restrictToOwner(directory, "alice");
    for (Map.Entry<String, String> layer : queriesByHitCounter.entrySet()) {
      String sql = layer.getValue();
      List<List<Object>> expected = catalogs.reference().withUser("alice").execute(sql).rows();
      assertHitsAfterOneAccessCheck(
          alice.assertRowsInEachRun(4, sql, expected).getLast(), layer.getKey());
      assertHitsAfterOneAccessCheck(alice.withoutScanCache().runQuery(sql), "hits");
      assertDenied(bob, sql, "bob");
    }

    files.restrictToOwner(directory, "bob");

    for (Map.Entry<String, String> layer : queriesByHitCounter.entrySet()) {
      assertDenied(alice, layer.getValue(), "alice");
      assertHitsAfterOneAccessCheck(bob.runQuery(layer.getValue()), layer.getKey());
    }
  }

  private static void assertHitsAfterOneAccessCheck(QueryRun scan, String layer) {
    assertThat(scan.getIncrease(layer)).as(layer).isPositive();
    assertThat(scan.getIncrease("misses")).isZero();
    assertThat(scan.getIncrease("access_proofs")).isEqualTo(1);
    assertThat(scan.traffic().filesOpened()).isPositive();
  }

  static void assertDenied(InstrumentedCatalog catalog, String sql, String user) {
    for (InstrumentedCatalog variant : List.of(catalog, catalog.withoutScanCache())) {
      assertThatThrownBy(() -> variant.session().execute(sql))
          .isInstanceOf(QueryException.class)
          .hasStackTraceContaining("Permission denied: user=" + user);
    }
  }
}
