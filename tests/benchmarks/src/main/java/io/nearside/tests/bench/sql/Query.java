package io.nearside.tests.bench.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.io.Resources;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.TpchQueries;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A query and its label in a report.
 *
 * @param sqlGenerator returns the SQL text for a run index, which may determine the literals
 */
public record Query(String label, IntFunction<String> sqlGenerator) {
  public static final Query ONE_NARROW_COLUMN =
      new Query(
          "one narrow column", "SELECT l_linestatus, count(*) FROM lineitem GROUP BY l_linestatus");
  public static final Query TEXT_SEARCH =
      new Query("text search", "SELECT count(*) FROM lineitem WHERE l_comment LIKE '%pending%'");

  public Query(String label, String sql) {
    this(label, _ -> sql);
  }

  public static Query loadTpch(int number) {
    return new Query("TPC-H Q" + number, TpchQueries.getQuery(number));
  }

  static Query loadTpcds(int number) {
    try {
      String sql =
          Resources.toString(
              Resources.getResource("sql/presto/tpcds/q%02d.sql".formatted(number)), UTF_8);
      return new Query("TPC-DS Q" + number, sql.replace("${database}.${schema}.", ""));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<Query> loadAllTpch() {
    return IntStream.rangeClosed(1, TpchQueries.COUNT).mapToObj(Query::loadTpch).toList();
  }

  /**
   * Returns SQL that applies the aggregate function {@code function} to every column of {@code
   * table}.
   */
  static String aggregateAllColumns(Session session, String function, String table) {
    return session.execute("SHOW COLUMNS FROM " + table).getColumn("Column").stream()
        .map(column -> "%s(%s)".formatted(function, column))
        .collect(joining(", ", "SELECT ", " FROM " + table));
  }

  String getSql(int runIndex) {
    return sqlGenerator.apply(runIndex);
  }

  /** Returns a copy that has the same literals in every run. */
  Query withFixedLiterals() {
    return new Query(label, getSql(0));
  }
}
