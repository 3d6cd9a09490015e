package io.nearside.tests.bench;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.Collections.singletonList;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Describes one row of the published results, before it is measured. */
public final class Workload {
  /** The environment variable in which {@code ./run bench} passes the path of the results file. */
  private static final String RESULTS_FILE_VARIABLE = "NEARSIDE_BENCHMARK_RESULTS";

  private final String section;
  private final String name;
  private final String input;
  private final double targetSpeedup;
  private final boolean isCharted;

  /**
   * Describes a workload that has no target and is not in the chart.
   *
   * @param section the heading of the results table, which names the interface under test
   */
  public Workload(String section, String name, String input) {
    this(section, name, input, Double.NaN, false);
  }

  Workload(String section, String name, String input, double targetSpeedup, boolean isCharted) {
    this.section = section;
    this.name = name;
    this.input = input;
    this.targetSpeedup = targetSpeedup;
    this.isCharted = isCharted;
  }

  /** Returns a copy whose baseline time should be at least {@code speedup} times Nearside's. */
  public Workload withTarget(double speedup) {
    return new Workload(section, name, input, speedup, isCharted);
  }

  /**
   * Returns a copy that appears in the chart, which compares warm queries with the engine's cache.
   */
  public Workload includeInChart() {
    return new Workload(section, name, input, targetSpeedup, true);
  }

  public String getSection() {
    return section;
  }

  public String getName() {
    return name;
  }

  public String getInput() {
    return input;
  }

  /** Returns NaN if the workload has no target. */
  public double getTargetSpeedup() {
    return targetSpeedup;
  }

  public boolean hasTarget() {
    return !Double.isNaN(targetSpeedup);
  }

  public boolean isCharted() {
    return isCharted;
  }

  public String getTitle() {
    return String.format("%s: %s, %s", section, name, input);
  }

  /** Appends a result that has no baseline to the results file. */
  public void recordResult(double nearsideSeconds) throws IOException {
    recordResult(nearsideSeconds, "", Double.NaN);
  }

  /** Appends a result to the results file. */
  public void recordResult(double nearsideSeconds, String baselineLabel, double baselineSeconds)
      throws IOException {
    String resultsFile =
        requireNonNull(System.getenv(RESULTS_FILE_VARIABLE), RESULTS_FILE_VARIABLE + " is not set");
    String line =
        new BenchmarkResult(this, nearsideSeconds, baselineLabel, baselineSeconds).toLine();
    Files.write(Paths.get(resultsFile), singletonList(line), CREATE, APPEND);
  }
}
