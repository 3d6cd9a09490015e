package io.nearside.tests.bench.results;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.bench.BenchmarkResult;
import io.nearside.tests.bench.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class PublisherTest {
  @Test
  void marksMissedTargetsAndChartsOnlySelectedWorkloads(
      @TempDir Path reportsDirectory, @TempDir Path outputDirectory) throws IOException {
    Files.write(
        reportsDirectory.resolve("sample.tsv"),
        Stream.of(
                new BenchmarkResult(
                    new Workload("Trino, Hive", "fast", "<small>").withTarget(2).includeInChart(),
                    0.3,
                    "Built-in",
                    0.9),
                new BenchmarkResult(
                    new Workload("Trino, Hive", "slow", "large").withTarget(2).includeInChart(),
                    2,
                    "Built-in",
                    3),
                new BenchmarkResult(
                    new Workload("The CLI", "advise", "large"), 0.0005, "", Double.NaN))
            .map(BenchmarkResult::toLine)
            .toList());

    String page = Publisher.publishResults(reportsDirectory, outputDirectory, List.of("sample"));

    assertThat(page.replaceAll(" +", " "))
        .contains(
            "1 of 2 targets are met",
            "| fast | <small> | Built-in | 900 ms | 300 ms | 3 | 2 |",
            "| slow | large | Built-in | 3 s | 2 s | 1.5 | 2, **missed** |",
            "| advise | large | | | 500 µs | | |");
    assertThat(outputDirectory.resolve("results.md")).content(UTF_8).isEqualTo(page);
    assertThat(outputDirectory.resolve("speed.svg"))
        .content(UTF_8)
        .contains("fast, &lt;small&gt;", "width=\"330\"", "width=\"165\"")
        .doesNotContain("advise");
  }
}
