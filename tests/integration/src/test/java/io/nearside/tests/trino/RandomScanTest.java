package io.nearside.tests.trino;

import static io.nearside.tests.common.TestSettings.IS_STRESS;
import static io.nearside.tests.common.TestSettings.SEED;
import static io.nearside.tests.trino.RandomTable.pickRandom;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import io.nearside.tests.trino.RandomTable.Operand;
import io.trino.plugin.hive.HiveTimestampPrecision;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares random schemas, values and predicates with the reference catalog. The tables of each
 * format together cover all types. {@code NEARSIDE_SEED} selects other tables.
 */
@SqlTest
final class RandomScanTest {
  // With eight equal row groups, the fourth run is served from the cache however many groups a
  // predicate prunes: one group fits in a fragment, and two groups read twice meet the fill
  // threshold.
  private static final int ROWS_PER_GROUP = 1000;
  private static final int ROW_COUNT = 8 * ROWS_PER_GROUP;

  record Case(String name, RandomTable table, CatalogPair catalogs, long querySeed) {
    @Override
    public String toString() {
      return name + ", seed " + SEED;
    }
  }

  private final SharedCluster cluster;
  private final List<Case> cases = new ArrayList<>();

  RandomScanTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    Random random = new Random(SEED);
    HiveTimestampPrecision[] precisions = HiveTimestampPrecision.values();
    List<ScalarType> shuffled = new ArrayList<>(ScalarType.ALL);
    Collections.shuffle(shuffled, random);
    for (String format : List.of("parquet", "orc")) {
      for (int tableIndex = 0; tableIndex < precisions.length; tableIndex++) {
        List<ScalarType> types = new ArrayList<>();
        types.add(ScalarType.timestamp(precisions[tableIndex].getPrecision()));
        for (int index = tableIndex; index < shuffled.size(); index += precisions.length) {
          types.add(shuffled.get(index));
        }
        RandomTable table = new RandomTable(random, types, tableIndex);
        String name = "random_%s_%d".formatted(format, tableIndex);
        cluster.createTable(
            cluster
                .newRowGroupWriterSession(ROWS_PER_GROUP)
                .with("reference.timestamp_precision", precisions[tableIndex].name()),
            name,
            format,
            table.buildQuery(ROW_COUNT));
        CatalogPair catalogs =
            cluster
                .getCatalogPair()
                .withCatalogProperty("timestamp_precision", precisions[tableIndex]);
        cases.add(new Case(name, table, catalogs, random.nextLong()));
      }
    }
  }

  List<Case> listCases() {
    return cases;
  }

  /** Returns every second table, which covers each type and format, or all in a stress run. */
  List<Case> listAlternateCases() {
    return IntStream.range(0, cases.size())
        .filter(index -> IS_STRESS || index % 2 == 0)
        .mapToObj(cases::get)
        .toList();
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void cachedColumnsPreserveValuesAndTypeOrdering(Case testCase) throws IOException {
    Random random = new Random(testCase.querySeed());
    List<Operand> operands = testCase.table().getOperands();
    cluster.getFiles().backdateFiles(getTableDirectory(testCase.name()));
    testCase
        .catalogs()
        .assertServedAfterFilling(buildQuery(testCase, testCase.table().getColumns(), "true"));
    // A dereferenced field is cached as a separate column.
    testCase
        .catalogs()
        .assertServedAfterFilling(
            buildQuery(testCase, operands.stream().map(Operand::path).toList(), "true"));

    for (Operand operand : operands) {
      List<String> predicates = RandomPredicates.generateAll(operand, random);
      // One query has a scan for each predicate. Trino reapplies the filter, so a bug can only lose
      // rows.
      testCase
          .catalogs()
          .assertServedInFirstRun(
              IntStream.range(0, predicates.size())
                  .mapToObj(index ->
                      "SELECT %d FROM %s WHERE %s"
                          .formatted(index, testCase.name(), predicates.get(index)))
                  .collect(
                      joining(
                          "\nUNION ALL ",
                          "SELECT predicate, count(*) FROM (\n",
                          "\n) t(predicate) GROUP BY 1 ORDER BY 1")));
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("listAlternateCases")
  void queriesMatchReferenceColdFillingAndCached(Case testCase) throws IOException {
    Random random = new Random(testCase.querySeed());
    String nested = pickRandom(random, testCase.table().getNestedColumns());

    assertServedInTheFourthRun(testCase, random, "true");
    assertServedInTheFourthRun(
        testCase, random, nested + pickRandom(random, List.of(" IS NULL", " IS NOT NULL")));
    assertServedInTheFourthRun(testCase, random, generatePredicate(testCase, random));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("listAlternateCases")
  void fragmentsMatchReference(Case testCase) throws IOException {
    Random random = new Random(testCase.querySeed() + 1);
    String inEveryGroup =
        IntStream.range(0, ROW_COUNT / ROWS_PER_GROUP)
            .mapToObj(group ->
                "id BETWEEN %d AND %d"
                    .formatted(group * ROWS_PER_GROUP, group * ROWS_PER_GROUP + 50))
            .collect(joining(" OR ", "(", ")"));
    // The first fragment is built from cached columns. The second query stays below the column fill
    // threshold, so its fragment is built from the pages of Trino's reader.
    for (String idPredicate : List.of(inEveryGroup, "id < 800")) {
      Operand operand = pickRandom(random, testCase.table().getOperands());
      // The first rows contain the edge values, so this predicate always matches some rows.
      String where =
          "%s AND (%s OR %s IN (%s))"
              .formatted(
                  idPredicate,
                  pickRandom(random, RandomPredicates.generateAll(operand, random)),
                  operand.path(),
                  operand.type().getEdgeValues().getLast());
      cluster.getFiles().backdateFiles(getTableDirectory(testCase.name()));

      testCase
          .catalogs()
          .assertServedFromFragments(buildQuery(testCase, testCase.table().getColumns(), where));
    }
  }

  private void assertServedInTheFourthRun(Case testCase, Random random, String condition)
      throws IOException {
    List<String> columns = new ArrayList<>(testCase.table().getColumns());
    testCase.table().getOperands().forEach(operand -> columns.add(operand.path()));
    Collections.shuffle(columns, random);
    String sql =
        buildQuery(
            testCase,
            columns.subList(0, random.nextInt(1, 6)),
            condition + " AND " + generatePredicate(testCase, random));
    cluster.getFiles().backdateFiles(getTableDirectory(testCase.name()));

    QueryRun fourthRun = testCase.catalogs().assertMatchesReference(4, sql).getLast();

    // Trino skips the scan if it can prove that the predicate is false.
    if (fourthRun.rows().isEmpty()) {
      assertThat(fourthRun.getRangeReadCount()).as("file range reads of %s", sql).isZero();
    } else {
      fourthRun.assertServedFromDecodedCache(sql);
    }
  }

  private static String generatePredicate(Case testCase, Random random) {
    return pickRandom(
        random,
        RandomPredicates.generateAll(pickRandom(random, testCase.table().getOperands()), random));
  }

  // Selects rows, because checksum() distinguishes neither 0.0 from -0.0 nor an empty array from
  // null.
  private static String buildQuery(Case testCase, List<String> columns, String where) {
    return "SELECT id, %s FROM %s WHERE %s ORDER BY id"
        .formatted(String.join(", ", columns), testCase.name(), where);
  }
}
