package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Searches for warm queries that use more CPU than without Nearside, across types, cardinalities,
 * string lengths, nesting and selectivities.
 */
public final class ShapesBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final int ROW_COUNT_AT_SCALE_1 = 2_000_000;
  private static final double MAX_CPU_RATIO = 1.1;

  /** A ratio above this value is measured again with more runs, because a few runs are noisy. */
  private static final double REMEASURED_CPU_RATIO = 0.95;

  private static final int REMEASURED_RUN_FACTOR = 5;
  private static final String REGEXP_AGGREGATE = "max(regexp_extract(v, '[A-F]{3}[0-9]'))";

  /** The column {@code slot} is random, so statistics cannot prune by it. */
  private record Filter(String label, String predicate) {}

  private static final List<Filter> FILTERS =
      List.of(
          new Filter("All rows", "true"),
          new Filter("50%", "slot < 500"),
          new Filter("1%", "slot < 10"),
          new Filter("10%, not pushed down", "slot % 10 = 0"));

  /**
   * A column and the aggregate that reads it.
   *
   * @param valueExpression computes the column {@code v} from {@code r}, a random 62-bit number
   * @param rowDivisor reduces the row count of tables with large values
   */
  private record Shape(String label, String valueExpression, String aggregate, int rowDivisor) {}

  private static final List<Shape> SHAPES =
      List.of(
          new Shape("boolean", "r % 2 = 0", "count_if(v)", 1),
          new Shape("smallint, 10 values", "CAST(r % 10 AS smallint)", "max(v)", 1),
          new Shape("bigint, distinct", "r", "max(v)", 1),
          new Shape("bigint, 90% null", "IF(r % 10 = 0, r)", "max(v)", 1),
          new Shape("double, distinct", "r / 7e0", "max(v)", 1),
          new Shape("decimal(38, 4)", "CAST(r AS decimal(38, 4)) * 1000", "max(v)", 1),
          new Shape(
              "timestamp", "CAST(from_unixtime(r % 1000000000) AS timestamp(3))", "max(v)", 1),
          new Shape(
              "date, 2,500 values",
              "date_add('day', r % 2500, DATE '2020-01-01')",
              "max(format_datetime(v, 'yyyy-MM'))",
              1),
          createStringShape(10, 10, "max(v)", 1),
          createStringShape(10, 1_000_000, "max(v)", 1),
          createStringShape(150, 5000, REGEXP_AGGREGATE, 1),
          createStringShape(150, 50_000, REGEXP_AGGREGATE, 2),
          createStringShape(150, 1_000_000, "max(v)", 4),
          createStringShape(2000, 10, "max(v)", 4),
          createStringShape(2000, 1_000_000, "max(v)", 50),
          new Shape(
              "array of 10 bigints",
              "transform(sequence(1, 10), x -> r / x)",
              "max(element_at(v, 3))",
              5),
          new Shape(
              "map of 5 strings",
              "map(ARRAY['a', 'b', 'c', 'd', 'e'], transform(sequence(1, 5), x -> to_base(r % 1000 * x, 36)))",
              "max(element_at(v, 'c'))",
              5),
          new Shape(
              "array of rows",
              "CAST(ARRAY[ROW(r % 100, to_base(r, 36)), NULL] AS array(row(x bigint, y varchar)))",
              "max(element_at(v, 1).y)",
              4));

  private final BenchmarkCluster cluster;
  private final Variant nearside;
  private final Variant uncached;
  private final Comparison comparison;
  private double maxRatio;

  private ShapesBenchmark(BenchmarkCluster cluster) {
    this.cluster = cluster;
    nearside = Variant.createWarm("Nearside", cluster.getNearsideCatalog());
    uncached = Variant.createWarm("Uncached", cluster.getUncachedCatalog());
    comparison = cluster.createComparison(List.of(nearside, uncached));
  }

  public static void main(String[] arguments) throws IOException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      System.out.println(
          options.formatHeading("Warm CPU time, relative to the uncached connector"));
      ShapesBenchmark benchmark = new ShapesBenchmark(cluster);
      for (String format : List.of("PARQUET", "ORC")) {
        DataSet data =
            new DataSet(new Catalog("shapes", ""), options.scale(), format, "SNAPPY", List.of());
        benchmark.createTables(data);
        benchmark.reportRatios(data, options.runCount());
      }
      System.out.printf(
          "%nThe highest ratio is %.2f, and the target is at most %.1f.%n",
          benchmark.maxRatio, MAX_CPU_RATIO);
    }
  }

  private void reportRatios(DataSet data, int runCount) {
    MarkdownTable table = new MarkdownTable("Column", FILTERS.stream().map(Filter::label).toList());
    for (Shape shape : SHAPES) {
      List<String> row = new ArrayList<>();
      for (Filter filter : FILTERS) {
        Query query =
            new Query(
                shape.label(),
                "SELECT %s FROM %s WHERE %s"
                    .formatted(shape.aggregate(), getTableName(shape), filter.predicate()));
        double ratio = measureCpuRatio(data, query, runCount);
        if (ratio > REMEASURED_CPU_RATIO) {
          ratio = measureCpuRatio(data, query, runCount * REMEASURED_RUN_FACTOR);
        }
        maxRatio = Math.max(maxRatio, ratio);
        row.add((ratio > MAX_CPU_RATIO ? "**%.2f**" : "%.2f").formatted(ratio));
      }
      PROGRESS.println("Timed " + shape.label() + ": " + row);
      table.addRow(shape.label(), row);
    }
    System.out.printf("%n### %s%n%n%s%n", data.format(), table);
  }

  private double measureCpuRatio(DataSet data, Query query, int runCount) {
    CostSamples samples = comparison.measureWarm(data, query, 1, runCount);
    return samples
        .getMedian(nearside)
        .computeRatio(samples.getMedian(uncached), QueryCost::cpuMillis);
  }

  private void createTables(DataSet data) throws IOException {
    PROGRESS.println("Writing " + data.getSchemaName());
    Catalog catalog = uncached.catalog();
    Session session =
        cluster
            .openSession(catalog, data)
            .with(catalog.name() + ".compression_codec", data.codec())
            .with(catalog.name() + ".collect_column_statistics_on_write", "false");
    session.execute("CREATE SCHEMA " + data.getSchemaName());
    for (Shape shape : SHAPES) {
      String table = getTableName(shape);
      long rowCount =
          (long) (data.scale().doubleValue() * ROW_COUNT_AT_SCALE_1) / shape.rowDivisor();
      session.execute(
          """
          CREATE TABLE %s %s AS
          SELECT r / 1000003 %% 1000 AS slot, %s AS v
          FROM (SELECT bitwise_right_shift(from_big_endian_64(xxhash64(to_big_endian_64(id))), 2) AS r
            FROM TABLE(sequence(start => 1, stop => %d)) AS ids(id))
          """
              .formatted(
                  table,
                  cluster
                      .getStorage()
                      .formatHiveProperties(data.format(), data.getDirectory() + "/" + table),
                  shape.valueExpression(),
                  rowCount));
    }
    cluster.makeFilesCold(data.getDirectory());
  }

  /** Each value is 64 random hexadecimal digits, repeated or truncated to {@code length}. */
  private static Shape createStringShape(
      int length, int cardinality, String aggregate, int rowDivisor) {
    String digits = "to_hex(sha256(to_big_endian_64(r %% %d)))".formatted(cardinality);
    return new Shape(
        "%,d bytes, %,d values%s"
            .formatted(length, cardinality, aggregate.equals(REGEXP_AGGREGATE) ? ", regexp" : ""),
        "rpad(%s, %d, %1$s)".formatted(digits, length),
        aggregate,
        rowDivisor);
  }

  private static String getTableName(Shape shape) {
    return "shape_" + SHAPES.indexOf(shape);
  }
}
