package io.nearside.tests.bench.coordinator;

import static com.google.common.base.Preconditions.checkState;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createImmovableSplits;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createSettings;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createTempDirectory;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createWorker;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.measureMedian;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.runScan;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.selectBenchmark;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.tests.bench.MarkdownTable;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.RunnerException;

/**
 * Measures the cost of recording a scan in the access history.
 *
 * <p>An iteration has a fixed number of splits instead of a fixed duration, so that a fast machine
 * does not overflow the recorder's buffer.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 2)
@Measurement(iterations = 5)
public class RecordingBenchmark {
  private static final int SPLITS_PER_ITERATION = 200_000;
  private static final int TABLE_COUNT = 10_000;
  private static final Set<String> COLUMNS = Set.of("id", "total", "shop", "status", "created_at");

  @Param("1")
  public int partitionCount;

  @Param("true")
  public boolean isRecorded;

  private NearsideCache cache;
  private SplitPlacer<String> placer;
  private List<List<SplitDescription>> batches;
  private int scanCount;

  static void printReport() throws RunnerException {
    MarkdownTable table =
        new MarkdownTable("Partitions in a scan", List.of("Not recorded µs", "Recorded µs"));
    for (int partitionCount : List.of(1, 20, 365, 10_000)) {
      int scansPerIteration = SPLITS_PER_ITERATION / partitionCount;
      List<String> row = new ArrayList<>();
      for (String isRecorded : List.of("false", "true")) {
        double iterationMicros =
            measureMedian(
                selectBenchmark(RecordingBenchmark.class, "scanTable")
                    .param("partitionCount", String.valueOf(partitionCount))
                    .param("isRecorded", isRecorded)
                    .warmupBatchSize(scansPerIteration)
                    .measurementBatchSize(scansPerIteration));
        row.add("%.1f".formatted(iterationMicros / scansPerIteration));
      }
      table.addRow(String.valueOf(partitionCount), row);
    }
    System.out.printf("%n## Recording%n%nEach partition has one split.%n%n%s%n", table);
  }

  @Setup
  public void openCatalog() throws IOException, StartupException {
    cache =
        NearsideCache.open(
            createSettings().setStateDirectory(createTempDirectory()).setMemoryBytes(4L << 30));
    placer = cache.createSplitPlacer(() -> List.of(createWorker(0)));
    batches =
        createImmovableSplits(
            IntStream.range(0, partitionCount)
                .mapToObj(age -> "dt=" + LocalDate.of(2027, 1, 1).minusDays(age)),
            1 << 26);
  }

  @TearDown
  public void closeCatalog() {
    long unrecordedScanCount = cache.getStatistics().get("unrecorded_scans");
    cache.close();
    checkState(unrecordedScanCount == 0, "The recorder dropped %s scans", unrecordedScanCount);
  }

  @Benchmark
  public void scanTable() {
    ScanDescription description =
        new ScanDescription("sales", "table_" + scanCount++ % TABLE_COUNT, Map.of())
            .setColumns(COLUMNS, 30);
    // Only a scan that has a user is recorded.
    runScan(placer, isRecorded ? description.setUser("analyst") : description, batches);
  }
}
