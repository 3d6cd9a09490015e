package io.nearside.tests.trino;

import static io.nearside.tests.common.TestSettings.IS_STRESS;
import static io.nearside.tests.common.TestSettings.SEED;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares the rows and errors of random expression filters with the reference catalog's. {@code
 * NEARSIDE_SEED} selects other values and expressions.
 */
@SqlTest
final class RandomExpressionTest {
  private static final int BATCH_COUNT = IS_STRESS ? 30 : 3;

  /** The second run of a predicate can fill the condition cache, and the third is served by it. */
  private static final int RUN_COUNT = 3;

  record Case(String table, CatalogPair catalogs, long expressionSeed) {
    @Override
    public String toString() {
      return table + ", seed " + SEED;
    }
  }

  /** The rows of a query, or the code of its error. */
  private sealed interface Outcome {
    record Rows(List<List<Object>> rows) implements Outcome {}

    record Failure(int errorCode) implements Outcome {}
  }

  private final List<Case> cases = new ArrayList<>();

  RandomExpressionTest(SharedCluster cluster) throws IOException {
    Random random = new Random(SEED);
    String rows = new ExpressionTable(random).createSourceTable(cluster, "expressions_source");
    for (String format : List.of("parquet", "orc")) {
      String table = "expressions_" + format;
      cluster.createTable(
          cluster.newRowGroupWriterSession(ExpressionTable.ROW_COUNT / 3), table, format, rows);
      cases.add(new Case(table, cluster.getCatalogPair(), random.nextLong()));
    }

    String table = "expressions_iceberg";
    CatalogPair iceberg =
        cluster
            .createCatalogPair(cluster.getStorage().newIcebergCatalog("random_filters"))
            .withCatalogProperty("collect_extended_statistics_on_write", false);
    iceberg
        .reference()
        .execute(
            "CREATE TABLE %s %s AS %s"
                .formatted(
                    table,
                    cluster.getStorage().formatIcebergProperties(getTableDirectory(table)),
                    rows));
    cluster.getFiles().backdateFiles(getTableDirectory(table) + "/data");
    cases.add(new Case(table, iceberg, random.nextLong()));

    for (Case testCase : cases) {
      // Trino reads a field that is dereferenced as a separate column.
      for (String sql :
          List.of(
              cluster
                  .buildChecksumQuery("expressions_orc")
                  .replace("expressions_orc", testCase.table()),
              "SELECT max(detail.code), max(detail.name) FROM " + testCase.table())) {
        testCase.catalogs().assertServedAfterFilling(sql);
      }
    }
    iceberg.reference().execute("DELETE FROM %s WHERE id %% 7 = 3".formatted(table));
  }

  List<Case> listCases() {
    return cases;
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("listCases")
  void filtersReturnReferenceRows(Case testCase) {
    RandomExpressions expressions = new RandomExpressions(new Random(testCase.expressionSeed()));
    Snapshot before = testCase.catalogs().nearside().getCacheNodes().waitUntilIdle();

    for (int batch = 0; batch < BATCH_COUNT; batch++) {
      assertBatchMatchesReference(
          testCase, expressions.generatePredicates(), batch == 0 ? RUN_COUNT : 1);
    }

    Snapshot after = testCase.catalogs().nearside().getCacheNodes().waitUntilIdle();
    assertThat(after.getIncrease("condition_hits", before)).isPositive();
    assertThat(after.getIncrease("internal_errors", before)).isZero();
  }

  @Test
  void failingFiltersRaiseReferenceErrors() {
    RandomExpressions expressions = new RandomExpressions(new Random(SEED));
    List<Outcome> outcomes = new ArrayList<>();
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
      Case testCase = cases.get(batch % cases.size());
      for (String predicate : expressions.generateFailingPredicates()) {
        String sql = buildQuery(testCase, List.of(predicate));
        Outcome expected = runQuery(testCase.catalogs().reference(), sql);
        assertOutcome(testCase, sql, expected, 1);
        outcomes.add(expected);
      }
    }

    assertThat(outcomes).hasAtLeastOneElementOfType(Outcome.Failure.class);
    assertThat(outcomes).hasAtLeastOneElementOfType(Outcome.Rows.class);
  }

  /** Runs all predicates in one query, and bisects them if one fails on the reference catalog. */
  private static void assertBatchMatchesReference(
      Case testCase, List<String> predicates, int runCount) {
    String sql = buildQuery(testCase, predicates);
    Outcome expected = runQuery(testCase.catalogs().reference(), sql);
    if (expected instanceof Outcome.Failure && predicates.size() > 1) {
      int middle = predicates.size() / 2;
      assertBatchMatchesReference(testCase, predicates.subList(0, middle), runCount);
      assertBatchMatchesReference(
          testCase, predicates.subList(middle, predicates.size()), runCount);
    } else {
      assertOutcome(testCase, sql, expected, runCount);
    }
  }

  private static void assertOutcome(Case testCase, String sql, Outcome expected, int runCount) {
    for (int run = 1; run <= runCount; run++) {
      assertThat(runQuery(testCase.catalogs().nearside().session(), sql))
          .as("run %d of %s", run, sql)
          .isEqualTo(expected);
    }
  }

  private static Outcome runQuery(Session session, String sql) {
    try {
      return new Outcome.Rows(session.execute(sql).rows());
    } catch (QueryException e) {
      // A predicate that is not valid SQL would fail on both catalogs, and test nothing.
      assertThat(e.getMessage()).as(sql).doesNotContainPattern(": line \\d+:\\d+: ");
      return new Outcome.Failure(e.getErrorCode());
    }
  }

  /**
   * Returns a query with one scan for each predicate, which it labels with the predicate's index.
   */
  private static String buildQuery(Case testCase, List<String> predicates) {
    return IntStream.range(0, predicates.size())
        .mapToObj(index ->
            "SELECT %d, id FROM %s WHERE %s"
                .formatted(index, testCase.table(), predicates.get(index)))
        .collect(
            joining(
                "\nUNION ALL ",
                "SELECT predicate, count(*), sum(id) FROM (\n",
                "\n) t(predicate, id) GROUP BY 1 ORDER BY 1"));
  }
}
