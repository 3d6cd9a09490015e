package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that filter expressions run on cached columns, with the reference's rows or its error. */
@SqlTest
final class ExpressionFilterTest {
  private static final int ROW_COUNT = 4000;

  private static final String ROWS =
      """
      SELECT id, id %% 100 AS code,
          CAST(ARRAY['INFO', 'WARN', 'ERROR', NULL, '7'][id %% 5 + 1] AS varchar) AS level,
          IF(id %% 37 > 0, format(' Request %%s %%s ', id, IF(id %% 50 = 1, 'Timeout', 'done'))) AS message,
          format('{"user":{"id":%%s},"region":"r%%s"}', id, id %% 40) AS payload,
          format('https://host%%s.example/p/%%s?q=%%s', id %% 30, id, id %% 7) AS url,
          MAP(ARRAY[VARCHAR 'pod', 'zone'], ARRAY[format('p%%s', id %% 60), 'z']) AS labels,
          slice(ARRAY[format('t%%s', id %% 20), 'all'], 1, id %% 3) AS tags,
          CAST(ROW(format('agent %%s', id %% 25), id) AS ROW(agent varchar, size bigint)) AS client,
          date_add('hour', id, TIMESTAMP '2026-01-01 00:00:00.000') AS logged_at,
          format('d%%s', id %% 2) AS part
      FROM %s\
      """
          .formatted(generateIds(ROW_COUNT));

  private static final List<String> NATIVE_PREDICATES =
      List.of(
          "code = 3 OR level = 'WARN'",
          "NOT (message LIKE '%done%' OR code > 90)",
          "message IS NULL OR code IN (1, 5, 9)",
          "id < code * 3 + 1",
          "id % 17 BETWEEN 2 AND 4",
          "CAST(code AS double) / 8 > 11.5",
          "hour(logged_at) = 3",
          "day_of_week(logged_at) = 2",
          "message LIKE '%Timeout%'",
          "message LIKE '%t 1_1 %'",
          "url LIKE '%??q=3' ESCAPE '?'",
          "starts_with(trim(message), 'Request 12')",
          "strpos(message, '77') > 0",
          "ltrim(message, ' R') LIKE 'equest 9%'",
          "regexp_like(message, '[0-9]+1 Time(out)?')",
          "lower(message) LIKE '%timeout%'",
          "upper(substr(message, 2, 9)) = 'REQUEST 3'",
          "json_extract_scalar(payload, '$.user.id') IN ('17', '18')",
          "url_extract_host(url) = 'host7.example'",
          "url_extract_path(url) LIKE '%/12%'",
          "url_extract_parameter(url, 'q') = '2'",
          "split_part(url, '/', 5) = '8?q=1'",
          "labels['pod'] = 'p7'",
          "element_at(labels, 'pod') = 'p8'",
          "element_at(tags, 1) = 't4'",
          "contains(tags, 't5')",
          "cardinality(tags) = 2",
          "client.agent LIKE '%t 7'",
          "part = 'd0' OR message LIKE '%Timeout%'");

  private final SharedCluster cluster;
  private final CatalogPair hive;
  private final CatalogPair iceberg;

  /** The output of {@code EXPLAIN ANALYZE VERBOSE} for a query with {@code predicate}. */
  private record Analysis(String predicate, String text) {
    /** Returns the sum of the metrics whose names end with {@code suffix}. */
    long getMetric(String suffix) {
      return Pattern.compile(Pattern.quote(suffix) + "' = LongCount\\{total=(\\d+)}")
          .matcher(text)
          .results()
          .mapToLong(match -> Long.parseLong(match.group(1)))
          .sum();
    }

    void assertFilteredBy(String rowCountMetric) {
      assertThat(getMetric(rowCountMetric))
          .as("%s of %s in %s", rowCountMetric, predicate, text)
          .isPositive();
      assertThat(getMetric("].outputRows"))
          .as("output rows of %s", predicate)
          .isLessThan(getMetric("].inputRows"));
    }

    void assertLeftToTrino() {
      assertThat(text)
          .as(predicate)
          .contains("nearsideColumnHits")
          .doesNotContain("nearsideFilter");
    }
  }

  ExpressionFilterTest(SharedCluster cluster) {
    this.cluster = cluster;
    hive = cluster.getCatalogPair();
    iceberg = cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("expressions"));
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"hive", "iceberg"})
  void everyConstructRunsNatively(String connector) throws IOException {
    String table = "expression_constructs_" + connector;
    CatalogPair catalogs = connector.equals("hive") ? hive : iceberg;
    if (connector.equals("hive")) {
      cluster.createOrcTable(table, "partitioned_by = ARRAY['part']", ROWS);
    } else {
      createIcebergTable(table, "partitioning = ARRAY['part']");
    }
    fillColumns(catalogs, table);
    fillColumns(catalogs, "(SELECT client.agent FROM %s)".formatted(table));

    assertThat(NATIVE_PREDICATES)
        .allSatisfy(predicate ->
            analyzeAndCompare(catalogs, table, predicate).assertFilteredBy("].nativeRows"));
  }

  @Test
  void metricsNameEachConjunctWithoutItsConstants() throws IOException {
    String table = createCachedTable("expression_metrics");

    Analysis analysis = analyzeAndCompare(hive, table, "payload LIKE '%\"r7\"%'");

    String prefix = "nearsideFilter1[$like(payload, ?)].";
    assertThat(analysis.getMetric(prefix + "inputRows")).isEqualTo(ROW_COUNT);
    assertThat(analysis.getMetric(prefix + "outputRows")).isEqualTo(ROW_COUNT / 40);
  }

  @Test
  void trinoEvaluatesOtherFunctionsOfDictionaryEntries() throws IOException {
    String table = createCachedTable("expression_evaluator");

    assertThat(
            List.of(
                "levenshtein_distance(level, 'EROR') = 1",
                "soundex(level) IS NULL",
                "regexp_like(level, '(?<=W)A')",
                "word_stem(level) = 'WARN'"))
        .allSatisfy(predicate ->
            analyzeAndCompare(hive, table, predicate).assertFilteredBy("].evaluatorRows"));
  }

  @Test
  void cachedConditionIsNotSharedBetweenTimeZones() throws IOException {
    String table = "expression_zones";
    cluster.createTable(
        table,
        "ORC",
        "SELECT id, format('2026-01-01T0%s:00:00', id % 10) AS text FROM "
            + generateIds(ROW_COUNT));
    fillColumns(hive, table);
    // The instant is 03:00 in UTC.
    String predicate = "to_unixtime(from_iso8601_timestamp(text)) = 1767236400";

    for (String zone : List.of("UTC", "Europe/Berlin")) {
      CatalogPair catalogs = hive.withSystemProperty("time_zone_id", zone);
      analyzeAndCompare(catalogs, table, predicate).assertFilteredBy("].evaluatorRows");
      catalogs.assertMatchesReference(3, formatQuery(table, predicate));
    }
  }

  @Test
  void conditionServesOtherProjectionsUntilInvalidated() throws IOException {
    String table = createCachedTable("expression_conditions");
    String predicate = "message LIKE '%Timeout%'";
    String otherProjection = "SELECT max(url) FROM %s WHERE %s".formatted(table, predicate);
    hive.assertMatchesReference(3, formatQuery(table, predicate));

    Analysis shared = analyze(hive, predicate, otherProjection);
    shared.assertFilteredBy("].cachedRows");
    assertThat(shared.getMetric("nearsideConditionHits")).isPositive();
    assertThat(shared.getMetric("].nativeRows")).isZero();
    hive.assertMatchesReference(1, otherProjection);

    hive.nearside()
        .session()
        .execute("CALL system.cache_invalidate('%s', '%s')".formatted(SCHEMA, table));
    fillColumns(hive, table);
    assertThat(analyze(hive, predicate, otherProjection).getMetric("nearsideConditionHits"))
        .isZero();
  }

  @Test
  void cachedSubexpressionServesNewLiterals() throws IOException {
    String table = createCachedTable("expression_subexpression");
    for (int region = 1; region < 4; region++) {
      hive.assertMatchesReference(1, formatQuery(table, formatRegionPredicate(region)));
    }

    Analysis analysis = analyzeAndCompare(hive, table, formatRegionPredicate(8));

    assertThat(analysis.getMetric("nearsideSubexpressionHits")).isPositive();
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void fragmentServesOnlyItsOwnExpression(String format) throws IOException {
    String table = "expression_fragments_" + format;
    cluster.createTable(
        cluster.newRowGroupWriterSession(1000),
        table,
        format,
        "SELECT id, to_base(id, 36) AS word FROM " + generateIds(20_000));
    // The domain passes too many rows for a fragment, and too few for a column fill in three runs.
    String sql = formatQuery(table, "id < 3000 AND word LIKE '%z%'");

    hive.assertServedFromFragments(sql);

    QueryRun otherLiteral = hive.assertMatchesReference(1, sql.replace("%z%", "%y%")).getFirst();
    assertThat(otherLiteral.getIncrease("fragment_hits")).isZero();
  }

  @Test
  void rowOnWhichTrinoFailsIsNotDropped() throws IOException {
    String table = createCachedTable("expression_errors");
    // No row passes this conjunct.
    String rejectAll = " AND message LIKE '%absent%'";

    assertThat(
            List.of(
                "100 / code > 0" + rejectAll,
                "labels['absent'] = 'x'" + rejectAll,
                "from_base(payload, 10) > 0" + rejectAll,
                "from_base(level, 10) > 0" + rejectAll,
                "(from_base(level, 10) > 0 OR length(level) > 1)" + rejectAll,
                "CASE WHEN id > 5 THEN 100 / code ELSE id END > 0" + rejectAll,
                // Trino continues after a conjunct that is null, as this one is if id is 37.
                "message NOT LIKE '%Request%' AND 100 / (id - 37) > 0",
                "message NOT LIKE '%Request%' AND IF(id > 5, 100 / (id - 37), id) > 0"))
        .allSatisfy(predicate -> {
          // Later runs may use cached conditions.
          for (int run = 0; run < 3; run++) {
            hive.assertSameErrorCode(formatQuery(table, predicate));
          }
        });
  }

  @Test
  void conjunctBeforeAnUnsupportedOneRunsNatively() throws IOException {
    String table = createCachedTable("expression_order");
    String predicate = "message LIKE '%1 Timeout%' AND crc32(to_utf8(url)) > id";

    analyzeAndCompare(hive, table, predicate).assertFilteredBy("].nativeRows");
  }

  @Test
  void expressionAboveTheLimitsIsLeftToTrino() throws IOException {
    String table = createCachedTable("expression_limits");
    String literals = IntStream.range(0, 2000).mapToObj("'%d'"::formatted).collect(joining(", "));

    analyzeAndCompare(hive, table, "split_part(message, ' ', 3) IN (%s)".formatted(literals))
        .assertLeftToTrino();
    analyzeAndCompare(hive, table, "id" + " % 97 * 3".repeat(17) + " = 3").assertLeftToTrino();
  }

  @Test
  void sessionPropertyLeavesExpressionsToTrino() throws IOException {
    String table = createCachedTable("expression_disabled");
    String property = hive.nearside().catalog().name() + ".expression_pushdown_enabled";
    CatalogPair disabled =
        cluster.getCatalogPair(
            hive.nearside().withSession(hive.nearside().session().with(property, "false")));

    analyzeAndCompare(disabled, table, "message LIKE '%Timeout%'").assertLeftToTrino();
  }

  @Test
  void coercedColumnIsLeftToTrino() throws IOException {
    String table = "expression_coerced";
    cluster.createOrcTable(
        table,
        "partitioned_by = ARRAY['part']",
        "SELECT id, id * 3 AS amount, 'd0' AS part FROM " + generateIds(ROW_COUNT));
    // The partition retains the column type that it was written with.
    hive.reference().execute("ALTER TABLE %s DROP COLUMN amount".formatted(table));
    hive.reference().execute("ALTER TABLE %s ADD COLUMN amount varchar".formatted(table));
    fillColumns(hive, table);

    analyzeAndCompare(hive, table, "amount LIKE '%77%'").assertLeftToTrino();
  }

  @Test
  void cachedConditionDoesNotRestoreDeletedRows() throws IOException {
    String table = "expression_deletes";
    String predicate = "message LIKE '%Timeout%'";
    createIcebergTable(table, "format = 'PARQUET'");

    for (int divisor : List.of(3, 7)) {
      iceberg
          .nearside()
          .session()
          .execute("DELETE FROM %s WHERE %s AND id %% %d = 0".formatted(table, predicate, divisor));
      fillColumns(iceberg, table);
      iceberg.assertMatchesReference(3, formatQuery(table, predicate));
    }

    String otherProjection = "SELECT max(url) FROM %s WHERE %s".formatted(table, predicate);
    analyze(iceberg, predicate, otherProjection).assertFilteredBy("].cachedRows");
    iceberg.assertMatchesReference(1, otherProjection);
  }

  @Test
  void memoryOnlyRuleCoversConditionsAndSubexpressions() throws IOException {
    String table = "expression_memory_only";
    Path rules =
        Files.writeString(
            cluster.resolvePath("expression-rules.json"),
            "{\"rules\": [{\"table\": \"%s\", \"memory_only\": true}]}".formatted(table));
    CatalogPair catalogs =
        cluster.getCatalogPair(
            cluster.createCatalog(
                cluster
                    .getStorage()
                    .newNearsideCatalog("expression_rules")
                    .withDisk("32MB")
                    .with("nearside.rules-file", rules)));
    cluster.createTable(table, "ORC", ROWS);
    fillColumns(catalogs, table);

    long conditionFillCount = 0;
    long subexpressionFillCount = 0;
    for (int region = 1; region < 4; region++) {
      String predicate = formatRegionPredicate(region);
      for (QueryRun run : catalogs.assertMatchesReference(2, formatQuery(table, predicate))) {
        conditionFillCount += run.getIncrease("condition_fills");
        subexpressionFillCount += run.getIncrease("subexpression_fills");
        assertThat(run.after().getTotal("disk_used_bytes")).isZero();
      }
    }
    assertThat(conditionFillCount).isPositive();
    assertThat(subexpressionFillCount).isPositive();
  }

  private String createCachedTable(String table) throws IOException {
    cluster.createTable(table, "ORC", ROWS);
    fillColumns(hive, table);
    return table;
  }

  private void createIcebergTable(String table, String property) {
    String withClause =
        cluster.getStorage().formatIcebergProperties(getTableDirectory(table), property);
    iceberg
        .nearside()
        .session()
        .execute("CREATE TABLE %s %s AS %s".formatted(table, withClause, ROWS));
  }

  private static void fillColumns(CatalogPair catalogs, String relation) throws IOException {
    InstrumentedCatalog nearside = catalogs.nearside();
    nearside
        .withSession(nearside.session().with(nearside.catalog().name() + ".cache_mode", "fill"))
        .runQuery("EXPLAIN ANALYZE SELECT * FROM " + relation);
  }

  private static String formatRegionPredicate(int region) {
    return "json_extract_scalar(payload, '$.region') > 'r%d'".formatted(region);
  }

  private static String formatQuery(String table, String predicate) {
    return "SELECT count(*), checksum(id) FROM %s WHERE %s".formatted(table, predicate);
  }

  /** Analyzes the first run of a filter, and compares the second with the reference. */
  @CanIgnoreReturnValue
  private static Analysis analyzeAndCompare(CatalogPair catalogs, String table, String predicate)
      throws IOException {
    String sql = formatQuery(table, predicate);
    Analysis analysis = analyze(catalogs, predicate, sql);
    catalogs.assertMatchesReference(1, sql);
    return analysis;
  }

  private static Analysis analyze(CatalogPair catalogs, String predicate, String sql)
      throws IOException {
    QueryRun run = catalogs.nearside().runQuery("EXPLAIN ANALYZE VERBOSE " + sql);
    return new Analysis(predicate, run.rows().toString());
  }
}
