package io.nearside.tests.bench.sql;

import static java.util.stream.Collectors.joining;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.LogTable;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The table and the queries of the log search workload. Each run of a query has new literals. */
public final class LogSearch {
  private static final List<String> AGGREGATES =
      List.of(
          "avg(duration_ms)",
          "sum(request_bytes)",
          "sum(response_bytes)",
          "max(status)",
          "max(event_time)",
          "min(level)",
          "max(service)",
          "max(pod)");

  /** Reads every column that {@link Filter#withNewProjections} can select. */
  static final String ALL_AGGREGATES_SQL =
      "SELECT %s FROM logs".formatted(String.join(", ", AGGREGATES));

  private static final Filter SUBSTRING =
      new Filter("logs: LIKE", run -> "message LIKE '%%user %d %%'".formatted(1000 + run));
  private static final Filter REGULAR_EXPRESSION =
      new Filter(
          "logs: regexp_like",
          run ->
              "regexp_like(message, '(refused|reset) by 10\\.%d\\.%d\\.\\d+:')"
                  .formatted(run / 256 % 16, run % 256));
  private static final Filter JSON_PATH =
      new Filter(
          "logs: JSON path",
          run -> "json_extract_scalar(payload, '$.user.id') = 'u%d'".formatted(1000 + run));

  /** The filters of the demo, and of the measurements that repeat slow first runs. */
  public static final List<Filter> MAIN_FILTERS = List.of(SUBSTRING, REGULAR_EXPRESSION, JSON_PATH);

  static final List<Filter> SELECTIVE_FILTERS =
      List.of(
          SUBSTRING,
          new Filter(
              "logs: LIKE under lower",
              run -> "lower(message) LIKE '%%timeout after %d%%shard-%%'".formatted(run)),
          REGULAR_EXPRESSION,
          JSON_PATH,
          new Filter(
              "logs: JSON number",
              run ->
                  "CAST(json_extract_scalar(payload, '$.db.rows') AS integer) > " + (8000 + run)),
          new Filter("logs: map key", run -> "labels['tenant'] = 't%d'".formatted(run)),
          new Filter("logs: contains", run -> "contains(tags, 'feature-%d')".formatted(run % 400)),
          new Filter(
              "logs: URL parameter",
              run -> "url_extract_parameter(url, 'campaign') = 'c%d'".formatted(run)),
          new Filter(
              "logs: split_part",
              run -> "split_part(message, ' ', 1) = '10.7.%d.%d'".formatted(run / 256, run % 256)),
          new Filter(
              "logs: OR across columns",
              run ->
                  "(status = 503 OR duration_ms > %d OR starts_with(trace_id, '%03x'))"
                      .formatted(6000 + run, run)),
          new Filter(
              "logs: date and arithmetic",
              run ->
                  "hour(event_time) = %d AND response_bytes > request_bytes * 20 + %d"
                      .formatted(run % 24, run)),
          new Filter(
              "logs: other function",
              run ->
                  "regexp_replace(user_agent, '.*Chrome/(\\d+).*', '$1') IN ('%d', '%d')"
                      .formatted(100 + run % 50, 1000 + run)),
          new Filter(
              "logs: unique string", run -> "trace_id = " + LogTable.formatTraceId(run * 997L)));

  static final List<Filter> UNSELECTIVE_FILTERS =
      List.of(
          new Filter("logs: NOT LIKE", run -> "message NOT LIKE '%%shard-%d %%'".formatted(run)),
          new Filter(
              "logs: JSON path differs",
              run -> "json_extract_scalar(payload, '$.user.id') <> 'u%d'".formatted(run)));

  /**
   * A {@code WHERE} clause on the table.
   *
   * @param sqlGenerator returns the predicate for a run index, which determines its literals
   */
  public record Filter(String label, IntFunction<String> sqlGenerator) {
    /** Returns a query with new literals in each run. */
    public Query withNewLiterals() {
      return new Query(
          label,
          run ->
              "SELECT service, count(*), max(event_time) FROM logs WHERE %s GROUP BY service"
                  .formatted(sqlGenerator.apply(run)));
    }

    /** Returns a query with fixed literals, which selects other columns in each run. */
    Query withNewProjections() {
      return new Query(
          label,
          run ->
              "SELECT %s FROM logs WHERE %s"
                  .formatted(selectAggregates(run), sqlGenerator.apply(0)));
    }
  }

  private LogSearch() {}

  /** Loads {@code scale} million rows. */
  public static DataSet loadTable(BenchmarkCluster cluster, BigDecimal scale) throws IOException {
    Catalog generator = cluster.getStorage().newHiveCatalog("logs");
    DataSet data = LogTable.describe(generator, scale);
    LogTable.createSourceView(cluster.openSession(generator, data), data);
    cluster.loadData(data);
    return data;
  }

  /** Returns a different subset of the aggregates for each of 255 consecutive run indexes. */
  private static String selectAggregates(int runIndex) {
    int subset = 1 + runIndex % ((1 << AGGREGATES.size()) - 1);
    return IntStream.range(0, AGGREGATES.size())
        .filter(index -> (subset >> index & 1) == 1)
        .mapToObj(AGGREGATES::get)
        .collect(joining(", "));
  }
}
