package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import io.trino.plugin.hive.HiveTimestampPrecision;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests unchanged, cached files after changes to the schema or to properties that affect decoding.
 */
@SqlTest
final class SchemaEvolutionTest {
  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  SchemaEvolutionTest(SharedCluster cluster) {
    this.cluster = cluster;
    catalogs = cluster.getCatalogPair();
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void changedColumnsAreMatchedByNameOrPositionPerSession(String format) throws IOException {
    String table = "evolving_" + format;
    cluster.createTable(
        table,
        format,
        "SELECT id, id + 1000 AS a, id + 2000 AS b, id + 3000 AS c FROM " + generateIds(500));
    String select = "SELECT * FROM %s ORDER BY id".formatted(table);
    assertServedByNameAndByPosition(format, select);

    for (String change :
        List.of("RENAME COLUMN c TO renamed", "DROP COLUMN a", "ADD COLUMN a bigint")) {
      catalogs.reference().execute("ALTER TABLE %s %s".formatted(table, change));

      assertThat(assertServedByNameAndByPosition(format, select))
          .as(change)
          .doesNotHaveDuplicates();
    }
    recreateTable(table, format, "id bigint, c bigint, b bigint, a bigint, added bigint");
    assertServedByNameAndByPosition(format, select);
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void changedStructsReturnNewFields(String format) throws IOException {
    String table = "structs_" + format;
    cluster.createTable(
        table,
        format,
        "SELECT id, CAST(IF(id % 9 > 0, ROW(id % 50, -id)) AS row(x bigint, y bigint)) AS s FROM "
            + generateIds(500));
    String structSql = "SELECT id, s FROM %s ORDER BY id".formatted(table);
    String fieldSql =
        "SELECT id, s.x FROM %s WHERE s.x < 3 OR s.x IS NULL ORDER BY id".formatted(table);
    catalogs.assertServedAfterFilling(structSql);
    catalogs.assertServedAfterFilling(fieldSql);

    for (String fields : List.of("y bigint, x bigint", "x bigint, renamed bigint, added varchar")) {
      recreateTable(table, format, "id bigint, s row(%s)".formatted(fields));

      assertServedByNameAndByPosition(format, structSql);
      assertServedByNameAndByPosition(format, fieldSql);
    }
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void oldPartitionsAreCoercedToNewColumnType(String format) throws IOException {
    String table = "coerced_" + format;
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        table,
        format,
        "SELECT id, CAST(id % 200 - 50 AS integer) AS v, id % 2 AS part FROM " + generateIds(1000),
        "partitioned_by = ARRAY['part']");
    String select = "SELECT id, v FROM %s WHERE %s ORDER BY id";
    // Trino's reader fails if it compares Parquet statistics with a predicate of a different type.
    CatalogPair unpruned = catalogs.withCatalogProperty("parquet_ignore_statistics", true);
    unpruned.assertServedAfterFilling(select.formatted(table, "true"));

    for (String type : List.of("bigint", "double", "decimal(20, 2)", "varchar")) {
      // Existing partitions retain the column type that they were written with.
      catalogs.reference().execute("ALTER TABLE %s DROP COLUMN v".formatted(table));
      catalogs.reference().execute("ALTER TABLE %s ADD COLUMN v %s".formatted(table, type));

      // Cached columns store the values before coercion, so they remain valid after the change.
      unpruned.assertServedInFirstRun(select.formatted(table, "true"));
      unpruned.assertServedInFirstRun(
          select.formatted(table, "v >= CAST(90 AS %s)".formatted(type)));
    }
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void timestampPrecisionsAreCachedSeparately(String format) throws IOException {
    String table = "instants_" + format;
    cluster.createTable(
        cluster.newWriterSession("NONE").with("reference.timestamp_precision", "NANOSECONDS"),
        table,
        format,
        "SELECT id, t, ARRAY[t] AS nested FROM (SELECT id, date_add('day', id - 250, TIMESTAMP '1970-01-01 12:00:00.123456789') AS t FROM %s)"
            .formatted(generateIds(500)));
    List<List<List<Object>>> results = new ArrayList<>();

    for (HiveTimestampPrecision precision : HiveTimestampPrecision.values()) {
      QueryRun served =
          catalogs
              .withCatalogProperty("timestamp_precision", precision)
              .assertServedAfterFilling("SELECT * FROM %s ORDER BY id".formatted(table));
      results.add(served.rows());
    }

    assertThat(results).doesNotHaveDuplicates();
  }

  /** Returns the rows with columns matched by name, and then by position. */
  @CanIgnoreReturnValue
  private List<List<List<Object>>> assertServedByNameAndByPosition(String format, String sql)
      throws IOException {
    List<List<List<Object>>> results = new ArrayList<>();
    for (boolean byName : List.of(true, false)) {
      results.add(
          catalogs
              .withCatalogProperty(format + "_use_column_names", byName)
              .assertServedAfterFilling(sql)
              .rows());
    }
    return results;
  }

  /** Drops the table and creates it again with {@code columns}, over the same files. */
  private void recreateTable(String table, String format, String columns) {
    catalogs.reference().execute("DROP TABLE " + table);
    catalogs
        .reference()
        .execute(
            "CREATE TABLE %s (%s) %s"
                .formatted(
                    table,
                    columns,
                    cluster.getStorage().formatHiveProperties(format, getTableDirectory(table))));
  }
}
