package io.nearside.tests.bench.results;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.nearside.tests.bench.sql.MarkdownTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** Writes the manual's table of results, its chart, and a page for each benchmark's report. */
public final class Publisher {
  private static final String NOTICE =
      "<!-- `./run bench` writes this page, and replaces any edit. -->\n";

  private Publisher() {}

  /** Takes the folder of the reports, that of the docs, and the benchmarks' names. */
  public static void main(String[] arguments) throws IOException {
    List<String> names = List.of(arguments).subList(2, arguments.length);
    System.out.println(publish(Path.of(arguments[0]), Path.of(arguments[1]), names));
  }

  /** Returns the table. */
  static String publish(Path reports, Path docs, List<String> names) throws IOException {
    List<Result> results = new ArrayList<>();
    Path figures = Files.createDirectories(docs.resolve("figures"));
    for (String name : names) {
      Files.readAllLines(reports.resolve(name + ".tsv"))
          .forEach(line -> results.add(Result.parse(line)));
      Files.writeString(
          figures.resolve(name + ".md"),
          "%s# `./run bench %s`\n\n%s\n"
              .formatted(NOTICE, name, Files.readString(reports.resolve(name + ".md")).strip()));
    }
    List<Result> queries =
        results.stream()
            .filter(result -> result.through().matches("Trino, .*|PrestoDB, .*"))
            .filter(result -> result.peer().matches("(Built-in|Alluxio).*") && result.hasTarget())
            .toList();
    Files.writeString(
        docs.resolve("speed.svg"),
        Chart.draw("Warm queries: times faster than the engine's own cache", queries));
    String page = page(results, names);
    Files.writeString(docs.resolve("results.md"), NOTICE + page);
    return page;
  }

  private static String page(List<Result> results, List<String> names) {
    long targets = results.stream().filter(Result::hasTarget).count();
    StringBuilder page =
        new StringBuilder(
            """
            # Results

            Of %s targets, %s are met. [Benchmarks](benchmarks.md) has the method, and the reason for each miss.
            Every figure is in the reports: %s.
            """
                .formatted(
                    targets,
                    targets - results.stream().filter(Result::missesTarget).count(),
                    names.stream()
                        .map("[%1$s](figures/%1$s.md)"::formatted)
                        .collect(joining(", "))));
    results.stream()
        .collect(groupingBy(Result::through, LinkedHashMap::new, toList()))
        .forEach((through, rows) -> page.append("\n## %s\n\n%s\n".formatted(through, table(rows))));
    return page.toString();
  }

  private static MarkdownTable table(List<Result> rows) {
    MarkdownTable table =
        new MarkdownTable(
            "Workload", List.of("Input", "Beside", "Theirs", "Nearside", "Times faster", "Target"));
    for (Result row : rows) {
      table.add(
          row.workload(),
          List.of(
              row.input(),
              row.peer(),
              Result.formatTime(row.peerSeconds()),
              Result.formatTime(row.seconds()),
              Result.format(row.timesFaster()),
              Result.format(row.target()) + (row.missesTarget() ? ", **missed**" : "")));
    }
    return table;
  }
}
