package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests filters that only the engine evaluates, after which it may load just the selected rows. */
@SqlTest
final class RowSelectionTest {
  @ParameterizedTest
  @ValueSource(strings = {"ORC", "PARQUET"})
  void selectionAffectsNeitherResultsNorCachedColumns(String format, SharedCluster cluster)
      throws IOException {
    String table = "selected_" + format.toLowerCase(Locale.ROOT);
    cluster.createTable(
        table,
        format,
        """
        SELECT o_orderkey, o_comment, o_orderstatus, NULLIF(o_orderkey % 3, 0) = 1 AS flag,
            sequence(0, o_orderkey % 4) AS numbers
        FROM tpch.tiny.orders
        """);
    InstrumentedCatalog nearside = cluster.getNearside();
    String allRowsSql = cluster.buildChecksumQuery(table);
    // Long runs of rejected rows make the Parquet reader accept the selection too.
    String selectedRowsSql =
        allRowsSql + " WHERE CASE WHEN o_orderkey > 9 THEN o_orderkey / 40 % 100 END = 0";
    List<List<Object>> expected = cluster.getReferenceRows(selectedRowsSql);

    nearside.assertColdThenWarm(selectedRowsSql, expected);
    assertThat(nearside.runQuery(allRowsSql).rows())
        .isEqualTo(cluster.getReferenceRows(allRowsSql));
    nearside.assertWarm(selectedRowsSql, expected).assertServedFromDecodedCache(selectedRowsSql);
  }
}
