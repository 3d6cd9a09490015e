package io.nearside.tests.bench.sql;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.bench.MarkdownTable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** A table that compares the costs of two variants, with one row for each query. */
final class CostTable {
  private final MarkdownTable table;
  private final List<QueryCost> firstCosts = new ArrayList<>();
  private final List<QueryCost> secondCosts = new ArrayList<>();

  /** The ratio columns divide the first variant's cost by the second's. */
  CostTable(String firstLabel, String secondLabel, String ratioLabel) {
    table =
        new MarkdownTable(
            "Query",
            List.of(
                firstLabel,
                secondLabel,
                ratioLabel,
                firstLabel + " CPU",
                secondLabel + " CPU",
                ratioLabel + ", CPU"));
  }

  /** One aggregate of each variant's costs. */
  record Summary(QueryCost first, QueryCost second) {}

  void addQuery(String label, QueryCost first, QueryCost second) {
    firstCosts.add(first);
    secondCosts.add(second);
    addRow(label, first, second);
  }

  /** Adds a row that applies {@code aggregate} to all queries so far, and returns its values. */
  @CanIgnoreReturnValue
  Summary addSummary(String label, Function<List<QueryCost>, QueryCost> aggregate) {
    Summary summary = new Summary(aggregate.apply(firstCosts), aggregate.apply(secondCosts));
    addRow(label, summary.first(), summary.second());
    return summary;
  }

  void printSection(String title) {
    System.out.printf("%n### %s%n%n%s%n", title, table);
  }

  private void addRow(String label, QueryCost first, QueryCost second) {
    table.addRow(
        label,
        List.of(
            first.formatWallTime(),
            second.formatWallTime(),
            "%.2f".formatted(first.computeRatio(second, QueryCost::wallMillis)),
            first.formatCpuTime(),
            second.formatCpuTime(),
            "%.2f".formatted(first.computeRatio(second, QueryCost::cpuMillis))));
  }
}
