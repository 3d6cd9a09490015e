package io.nearside.tests.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A Markdown table whose columns are padded, so that it is also readable in a terminal. */
public final class MarkdownTable {
  private final List<List<String>> rows = new ArrayList<>();

  /**
   * The first column has the left-aligned row labels. The other columns have right-aligned values.
   */
  public MarkdownTable(String labelHeading, List<String> valueHeadings) {
    addRow(labelHeading, valueHeadings);
  }

  public void addRow(String label, List<String> values) {
    List<String> row = new ArrayList<>(values);
    row.add(0, label);
    rows.add(row);
  }

  @Override
  public String toString() {
    List<String> lines = new ArrayList<>();
    for (List<String> row : rows) {
      lines.add(formatLine(column -> padCell(row.get(column), column)));
    }
    lines.add(
        1, formatLine(column -> Strings.padStart(column == 0 ? "-" : ":", getWidth(column), '-')));
    return String.join("\n", lines);
  }

  private String formatLine(IntFunction<String> cellFormatter) {
    return IntStream.range(0, rows.get(0).size())
        .mapToObj(cellFormatter)
        .collect(joining(" | ", "| ", " |"));
  }

  private String padCell(String text, int column) {
    return column == 0
        ? Strings.padEnd(text, getWidth(column), ' ')
        : Strings.padStart(text, getWidth(column), ' ');
  }

  private int getWidth(int column) {
    return rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0);
  }
}
