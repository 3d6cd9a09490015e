package io.nearside.tests.bench;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.Double.parseDouble;

import com.google.common.base.Splitter;
import java.util.List;

/** The measured times of a workload. It is stored as one line of tab-separated fields. */
public final class BenchmarkResult {
  private static final int FIELD_COUNT = 8;

  private final Workload workload;
  private final double nearsideSeconds;
  private final String baselineLabel;
  private final double baselineSeconds;

  /** Without a baseline, {@code baselineLabel} is empty and {@code baselineSeconds} is NaN. */
  public BenchmarkResult(
      Workload workload, double nearsideSeconds, String baselineLabel, double baselineSeconds) {
    this.workload = workload;
    this.nearsideSeconds = nearsideSeconds;
    this.baselineLabel = baselineLabel;
    this.baselineSeconds = baselineSeconds;
  }

  /** Parses the output of {@link #toLine}. */
  public static BenchmarkResult parseLine(String line) {
    List<String> fields = Splitter.on('\t').splitToList(line);
    checkArgument(
        fields.size() == FIELD_COUNT,
        "Expected %s fields, found %s. Run the benchmark again: %s",
        FIELD_COUNT,
        fields.size(),
        line);
    Workload workload =
        new Workload(
            fields.get(0),
            fields.get(1),
            fields.get(2),
            parseDouble(fields.get(3)),
            Boolean.parseBoolean(fields.get(4)));
    return new BenchmarkResult(
        workload, parseDouble(fields.get(5)), fields.get(6), parseDouble(fields.get(7)));
  }

  public String toLine() {
    return String.join(
        "\t",
        workload.getSection(),
        workload.getName(),
        workload.getInput(),
        String.valueOf(workload.getTargetSpeedup()),
        String.valueOf(workload.isCharted()),
        String.valueOf(nearsideSeconds),
        baselineLabel,
        String.valueOf(baselineSeconds));
  }

  public Workload getWorkload() {
    return workload;
  }

  public double getNearsideSeconds() {
    return nearsideSeconds;
  }

  public String getBaselineLabel() {
    return baselineLabel;
  }

  public double getBaselineSeconds() {
    return baselineSeconds;
  }

  /** Returns NaN if there is no baseline. */
  public double getSpeedup() {
    return baselineSeconds / nearsideSeconds;
  }

  /** Returns false if there is no target. */
  public boolean missesTarget() {
    return getSpeedup() < workload.getTargetSpeedup();
  }
}
