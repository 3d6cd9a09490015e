package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that cached columns and fragments never return the rows of another query or file. */
@SqlTest
final class DecodedScanTest {
  private static final String ROWS =
      "SELECT id, id % 100 AS code, id * 7 % 100 AS other, to_base(id, 36) AS word FROM "
          + generateIds(4000);

  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  DecodedScanTest(SharedCluster cluster) {
    this.cluster = cluster;
    catalogs = cluster.getCatalogPair();
  }

  @Test
  void fragmentServesOnlyItsOwnPredicateAndColumns() throws IOException {
    String table = createTable("near_misses", "orc", ROWS);
    String select = "SELECT count(*), checksum(ROW(code, other, word)) FROM " + table + " WHERE ";
    // Trino abbreviates a long list when it formats a predicate, so these differ only in the
    // middle.
    String codes = "code IN (1, 3, 5, 7, 9, %d, 21, 23, 25, 27, 29, 31)";
    catalogs.assertServedFromFragments(select + "code > 95");
    catalogs.assertServedFromFragments(select + codes.formatted(15));

    for (String predicate :
        List.of(
            "code >= 95",
            "code < 95",
            "other > 95",
            "code > 95 OR code IS NULL",
            codes.formatted(17))) {
      assertThat(catalogs.assertServedInFirstRun(select + predicate).getIncrease("fragment_hits"))
          .as(predicate)
          .isZero();
    }
    catalogs.assertMatchesReference(
        1, "SELECT sum(id), max(other), max(word) FROM %s WHERE code > 95".formatted(table));
    QueryRun reordered =
        catalogs.assertServedInFirstRun(
            "SELECT word, other, code FROM %s WHERE 95 < code ORDER BY 1".formatted(table));
    assertThat(reordered.getIncrease("fragment_hits")).isPositive();
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void cachedEntriesAreIndependentOfDynamicFilter(String format) throws IOException {
    String table = createTable("joined", format, ROWS);

    // Each run, from cold to a fragment hit, needs rows that the previous run filtered out.
    assertThat(joinWithNations(table, "other < 12", "ALGER", "ARGEN", "MOROC", "ER", "O"))
        .extracting(run -> run.getIncrease("fragment_hits"))
        .containsExactly(0L, 0L, 0L, 1L, 1L);

    String select = "SELECT count(*), checksum(ROW(id, code, other, word)) FROM " + table;
    catalogs.assertServedInFirstRun(select + " WHERE other < 12");
    catalogs.assertServedInFirstRun(select);
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void fragmentIncludesRowGroupsPrunedByDynamicFilter(String format) throws IOException {
    String table = "pruned_" + format;
    cluster.createTable(
        cluster.newRowGroupWriterSession(1000),
        table,
        format,
        "SELECT id, id / 1000 AS code, to_base(id, 36) AS word FROM " + generateIds(20_000));

    // These queries stay below the column fill threshold, so the fragment is built from the pages
    // of Trino's reader.
    QueryRun last =
        joinWithNations(table, "id < 2000", "ALGER", "ALGER", "ALGER", "ARGEN").getLast();

    assertThat(last.getIncrease("fragment_hits")).isOne();
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void countNeedsNoColumns(String format) throws IOException {
    String table = createTable("only_counted", format, ROWS);
    String count = "SELECT count(*) FROM " + table;

    catalogs.assertMatchesReference(3, count);
    catalogs.assertServedFromFragments(count + " WHERE code = 7");
    catalogs.assertMatchesReference(1, count);
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void partitionsAndBucketsReturnCorrectRowsAndHiddenColumns(String format) throws IOException {
    String table = createBucketedTable("laid_out_" + format, format);
    String select =
        "SELECT part, \"$bucket\", \"$path\", \"$file_modified_time\", count(*), checksum(ROW(id, code, word)) FROM %s"
            + " WHERE %s GROUP BY 1, 2, 3, 4 ORDER BY 3";

    catalogs.assertServedFromFragments(select.formatted(table, "code < 5"));
    catalogs.assertServedInFirstRun(select.formatted(table, "code < 5 AND part = 1"));
    catalogs.assertServedInFirstRun(select.formatted(table, "part IS NULL AND id IN (3, 6, 7)"));
    catalogs.assertServedInFirstRun(select.formatted(table, "\"$bucket\" = 1"));
  }

  @Test
  void fileWithSeveralBucketsReturnsCorrectRowsForEachBucket() throws IOException {
    String table = createBucketedTable("rebucketed", "orc");
    String select =
        "SELECT \"$bucket\", count(*), checksum(ROW(id, word)) FROM %s WHERE code < 5 GROUP BY 1 ORDER BY 1"
            .formatted(table);
    catalogs.assertServedFromFragments(select);

    cluster.getStorage().setBucketCount(SCHEMA, table, 4);

    assertThat(catalogs.assertMatchesReference(4, select).getLast().rows()).hasSize(4);
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void fileOverwrittenInPlaceIsNotServedFromItsOldEntries(String format) throws IOException {
    String table = createTable("replaced", format, ROWS);
    String replacement = createTable("replacement", format, ROWS.replace("id * 7", "id * 3"));
    String select = "SELECT sum(other) FROM %s WHERE code = 7".formatted(table);
    QueryRun beforeOverwrite = catalogs.assertServedFromFragments(select);

    cluster.overwriteOnlyFile(table, cluster.downloadOnlyFile(replacement));

    assertThat(catalogs.assertServedFromFragments(select).rows())
        .isNotEqualTo(beforeOverwrite.rows());
  }

  @Test
  void disabledScanCacheNeitherFillsNorServes() throws IOException {
    String select =
        "SELECT checksum(word) FROM %s WHERE code = 7"
            .formatted(createTable("paged", "parquet", ROWS));
    CatalogPair rangeCache = cluster.getCatalogPair(cluster.getNearside().withoutScanCache());

    QueryRun beforeFills = rangeCache.assertMatchesReference(3, select).getLast();
    List<QueryRun> enabled = catalogs.assertMatchesReference(4, select);
    QueryRun afterFills = rangeCache.assertMatchesReference(1, select).getLast();

    assertThat(enabled).extracting(QueryRun::getDecodedHitCount).containsExactly(0L, 0L, 1L, 1L);
    assertThat(List.of(beforeFills, afterFills))
        .allSatisfy(run -> {
          assertThat(run.getIncrease("hits")).isPositive();
          assertThat(run.getIncrease("misses") + run.getDecodedHitCount()).isZero();
        });
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void corruptionInUnreadDataDoesNotFailFillingQuery(String format) throws IOException {
    String table = "damaged_" + format;
    cluster.createTable(
        cluster.newRowGroupWriterSession(1000),
        table,
        format,
        // With equal symbol frequencies, corrupt Huffman codes would decode without an error.
        "SELECT id, translate(to_hex(sha512(to_big_endian_64(id))), '12345', '00000') AS hash FROM "
            + generateIds(3000));
    String select = "SELECT count(*), sum(id), checksum(hash) FROM " + table;
    List<String> queries =
        List.of(
            // Statistics prune the middle group, and then the first too.
            select + " WHERE id NOT BETWEEN 1000 AND 1999",
            select + " WHERE id >= 2000",
            // The middle group is read, but its hashes are never loaded.
            select + " WHERE id / 1000 <> 1");
    for (String query : queries) {
      cluster.getFiles().backdateFiles(getTableDirectory(table));
      assertThat(catalogs.assertMatchesReference(3, query))
          .as("fills of %s when intact", query)
          .extracting(run -> run.getIncrease("column_fills"))
          .contains(1L);
    }

    Path file = cluster.downloadOnlyFile(table);
    byte[] bytes = Files.readAllBytes(file);
    Arrays.fill(bytes, bytes.length * 45 / 100, bytes.length * 55 / 100, (byte) 0);
    cluster.overwriteOnlyFile(table, Files.write(file, bytes));

    for (String query : queries) {
      cluster.getFiles().backdateFiles(getTableDirectory(table));
      assertThat(catalogs.assertMatchesReference(4, query))
          .as("fills of %s when corrupt", query)
          .extracting(run -> run.getIncrease("column_fills"))
          .containsOnly(0L);
    }
    for (Session session : List.of(catalogs.reference(), catalogs.nearside().session())) {
      assertThatThrownBy(() -> session.execute(select)).isInstanceOf(QueryException.class);
    }
  }

  /**
   * Runs a join for each of {@code nameSubstrings}. The keys of Algeria, Argentina and Morocco are
   * 0, 1 and 15.
   */
  private List<QueryRun> joinWithNations(String table, String where, String... nameSubstrings)
      throws IOException {
    CatalogPair withDynamicFilterWait =
        catalogs
            .withSystemProperty("join_reordering_strategy", "NONE")
            .withSystemProperty("join_distribution_type", "BROADCAST")
            .withCatalogProperty("dynamic_filtering_wait_timeout", "2m");
    List<QueryRun> runs = new ArrayList<>();
    for (String name : nameSubstrings) {
      // The planner cannot evaluate the LIKE, so the keys reach the scan only as a dynamic filter.
      String join =
          """
          SELECT count(*), checksum(ROW(id, word)) FROM %s JOIN tpch.tiny.nation ON code = n_nationkey
          WHERE n_name LIKE '%%%s%%' AND %s
          """
              .formatted(table, name, where);
      runs.addAll(withDynamicFilterWait.assertMatchesReference(1, join));
      assertThat(runs.getLast().rows().getFirst().getFirst()).as("rows joined").isNotEqualTo(0L);
    }
    return runs;
  }

  private String createTable(String name, String format, String select) throws IOException {
    String table = name + "_" + format;
    cluster.createTable(cluster.newRowGroupWriterSession(100_000), table, format, select);
    return table;
  }

  private String createBucketedTable(String table, String format) throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        table,
        format,
        "SELECT *, nullif(id % 3, 0) AS part FROM (" + ROWS + ")",
        "partitioned_by = ARRAY['part'], bucketed_by = ARRAY['id'], bucket_count = 2");
    return table;
  }
}
