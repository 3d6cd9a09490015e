package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Tests a split of three row groups or stripes, each large enough to be cached separately. */
@SqlTest
final class RowGroupsTest {
  private static final int ROWS_PER_GROUP = 140_000;
  private static final List<String> TABLES = List.of("groups_parquet", "groups_orc");
  private static final String ROWS =
      """
      SELECT id, nullif(id * 7919 % 10007, 5) AS code,
        IF(id % 11 > 0, to_base(id * id % IF(id % 100000 < 50000, 97, 1000003), 36)) AS word,
        IF(id % 13 > 0, slice(ARRAY[id, NULL, -id], 1, id % 4)) AS items
      FROM
      """;

  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  RowGroupsTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    catalogs = cluster.getCatalogPair();
    for (String table : TABLES) {
      cluster.createTable(
          cluster.newRowGroupWriterSession(ROWS_PER_GROUP),
          table,
          table.replace("groups_", ""),
          ROWS + generateIds(3 * ROWS_PER_GROUP));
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
  void onlyTheGroupsThatAreReadAreFilled(String table) throws IOException {
    List<QueryRun> middle =
        catalogs.assertMatchesReference(
            3, buildChecksumQuery(table, "id BETWEEN 140000 AND 279999"));
    List<QueryRun> whole = catalogs.assertMatchesReference(3, buildChecksumQuery(table, "true"));

    assertThat(middle)
        .extracting(run -> run.getIncrease("column_fills"))
        .containsExactly(0L, 1L, 0L);
    assertThat(middle)
        .extracting(run -> run.getIncrease("column_hits"))
        .containsExactly(0L, 0L, 1L);
    assertThat(whole)
        .extracting(run -> run.getIncrease("column_fills"))
        .containsExactly(0L, 2L, 0L);
    assertThat(whole).extracting(run -> run.getIncrease("column_hits")).containsExactly(1L, 1L, 3L);
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void columnsServeAnyLiteralProjectionAndSplitSize(String table) throws IOException {
    // The list is longer than Trino's domain compaction threshold.
    String manyCodes =
        IntStream.range(0, 1100)
            .mapToObj(index -> String.valueOf(index * 9))
            .collect(joining(", "));
    catalogs.assertServedFromFragments(buildChecksumQuery(table, "code < 1000"));

    catalogs.assertServedInFirstRun(
        buildChecksumQuery(table, "id BETWEEN 131071 AND 280000 AND word >= 'm'"));
    catalogs.assertServedInFirstRun(buildChecksumQuery(table, "code IN (" + manyCodes + ")"));
    catalogs.assertServedInFirstRun(buildChecksumQuery(table, "items = ARRAY[BIGINT '280001']"));
    catalogs.assertServedInFirstRun(
        "SELECT checksum(word), max(id) FROM %s WHERE code IS NULL".formatted(table));
    // A split of a new size reads only the footer from the file.
    String size = cluster.getFiles().getTotalSizeBytes(getTableDirectory(table)) / 2 + "B";
    List<QueryRun> halves =
        catalogs
            .withCatalogProperty("max_split_size", size)
            .withCatalogProperty("parquet_max_split_size", size)
            .assertMatchesReference(2, buildChecksumQuery(table, "true"));
    assertThat(halves.getLast().getIncrease("column_hits")).isEqualTo(3);
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void limitQueryDoesNotFillButFullScanDoes(String table) throws IOException {
    catalogs.assertMatchesReference(1, buildChecksumQuery(table, "true"));
    long fillCount = readCounter("column_fills");

    for (int run = 0; run < 2; run++) {
      catalogs.assertMatchesReference(
          1, buildChecksumQuery("(SELECT * FROM %s LIMIT 3000)".formatted(table), "true"));
      cluster.getTrino().waitUntilNoTasks();
    }

    assertThat(readCounter("column_fills")).isEqualTo(fillCount);
    catalogs
        .assertMatchesReference(2, buildChecksumQuery(table, "true"))
        .getLast()
        .assertServedFromDecodedCache(table);
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void queryFailureDuringFillCachesOnlyCompleteRowGroups(String table) throws IOException {
    catalogs.assertMatchesReference(1, buildChecksumQuery(table, "true"));
    long fillCount = readCounter("column_fills");

    assertThatThrownBy(() ->
            catalogs
                .nearside()
                .session()
                .execute(buildChecksumQuery(table, "1 / (id - 200000) < 2")))
        .hasMessageContaining("Division by zero");
    cluster.getTrino().waitUntilNoTasks();

    assertThat(readCounter("column_fills")).isEqualTo(fillCount + 1);
    catalogs.assertServedAfterFilling(buildChecksumQuery(table, "true"));
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TABLES")
  void cancellationDuringFillDoesNotAffectLaterResults(String table) throws IOException {
    // The joins produce 100 million rows for each input row, so the scan cannot finish a row group.
    String longRunningSql =
        buildChecksumQuery(
            table
                + ", UNNEST(sequence(1, 9999 + id % 2)) a(x), UNNEST(sequence(1, 9999 + x % 2)) b(y)",
            "x + y > id");
    catalogs.assertMatchesReference(1, buildChecksumQuery(table, "true"));
    long fillCount = readCounter("column_fills");

    cluster.assertKilled(
        catalogs.nearside().session(), longRunningSql, progress -> progress.getProcessedRows() > 0);

    assertThat(readCounter("column_fills")).isEqualTo(fillCount);
    catalogs
        .assertMatchesReference(2, buildChecksumQuery(table, "true"))
        .getLast()
        .assertServedFromDecodedCache(table);
  }

  @Test
  void groupLargerThanAChunkIsServedAcrossItsChunks() throws IOException {
    cluster.createTable(
        cluster.newRowGroupWriterSession(1_000_000),
        "one_group",
        "parquet",
        ROWS + generateIds(300_000));

    assertThat(
            catalogs
                .assertServedAfterFilling(buildChecksumQuery("one_group", "true"))
                .getIncrease("column_hits"))
        .isOne();
    // A chunk has 262,144 rows.
    catalogs.assertServedFromFragments(
        buildChecksumQuery("one_group", "id BETWEEN 262000 AND 263000"));
  }

  private long readCounter(String counter) {
    return catalogs.nearside().getCacheNodes().waitUntilIdle().getTotal(counter);
  }

  private static String buildChecksumQuery(String from, String where) {
    // Values are multiplied by the ID, so that a value in the wrong row changes the result.
    return """
    SELECT count(*), sum(id * code), checksum(word), sum(id * length(word)),
      sum(id * (1 + cardinality(items))), sum(element_at(items, -1))
    FROM %s WHERE %s
    """
        .formatted(from, where);
  }
}
