package io.nearside.tests.bench.latency;

import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.Workload;
import java.util.List;
import java.util.Map;

/** Times operations, records their results, and collects them in a table. */
public final class LatencyReport {
  private final Interleaver interleaver = new Interleaver();
  private final MarkdownTable table =
      new MarkdownTable("Workload", List.of("Nearside ms", "Baseline", "Baseline ms"));

  /** An operation to time. */
  public interface Operation {
    void run() throws Exception;
  }

  /** Records the median of {@code runCount} runs of an operation that has no baseline. */
  public void measureOperation(Workload workload, int runCount, Operation operation)
      throws Exception {
    double seconds = measureMedianSeconds(runCount, () -> {}, List.of(operation)).getFirst();
    workload.recordResult(seconds);
    table.addRow(workload.getTitle(), List.of(formatMillis(seconds), "", ""));
  }

  /** Records the medians of {@code runCount} interleaved runs of two operations. */
  public void compareOperations(
      Workload workload, int runCount, Operation nearside, String baselineLabel, Operation baseline)
      throws Exception {
    compareOperations(workload, runCount, () -> {}, nearside, baselineLabel, baseline);
  }

  /** Like the other overload, but calls {@code setup} before every run, without timing it. */
  public void compareOperations(
      Workload workload,
      int runCount,
      Operation setup,
      Operation nearside,
      String baselineLabel,
      Operation baseline)
      throws Exception {
    List<Double> seconds = measureMedianSeconds(runCount, setup, List.of(nearside, baseline));
    workload.recordResult(seconds.getFirst(), baselineLabel, seconds.getLast());
    table.addRow(
        workload.getTitle(),
        List.of(formatMillis(seconds.getFirst()), baselineLabel, formatMillis(seconds.getLast())));
  }

  @Override
  public String toString() {
    return table.toString();
  }

  /** A third of {@code runCount} is added as warm-up for the JIT compiler. */
  private List<Double> measureMedianSeconds(
      int runCount, Operation setup, List<Operation> operations) throws Exception {
    Map<Operation, Double> medians =
        interleaver.measureMedians(
            operations,
            runCount / 3,
            runCount,
            operation -> {
              setup.run();
              long startNanos = System.nanoTime();
              operation.run();
              return (System.nanoTime() - startNanos) / 1e9;
            });
    return List.copyOf(medians.values());
  }

  private static String formatMillis(double seconds) {
    return "%.1f".formatted(seconds * 1e3);
  }
}
