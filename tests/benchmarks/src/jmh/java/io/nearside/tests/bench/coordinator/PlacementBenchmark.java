package io.nearside.tests.bench.coordinator;

import static com.google.common.base.Preconditions.checkState;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.SPLIT_BATCH_SIZE;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createSettings;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createWorker;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.measureMedian;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.selectBenchmark;

import com.google.common.base.Stopwatch;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.bridge.split.Worker;
import io.nearside.tests.bench.MarkdownTable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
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

/** Measures the cost of assigning splits to workers, and of rebuilding the hash ring. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = PlacementBenchmark.BATCH_COUNT)
@Measurement(iterations = PlacementBenchmark.BATCH_COUNT)
public class PlacementBenchmark {
  static final int BATCH_COUNT = 200;

  @Param("3")
  public int nodeCount;

  /** If true, an earlier scan has already assigned the splits. */
  @Param("false")
  public boolean areSplitsKnown;

  private Coordinator coordinator;
  private CoordinatorScan<String> scan;
  private Iterator<List<SplitDescription>> remainingBatches;

  static void printReport() throws RunnerException, StartupException {
    MarkdownTable table =
        new MarkdownTable(
            "Nodes",
            List.of(
                "New split ns", "Known split ns", "Rebuild ms", "Longest batch during rebuild ms"));
    for (int nodeCount : List.of(3, 100, 450, 1000)) {
      List<String> row = new ArrayList<>();
      for (String areSplitsKnown : List.of("false", "true")) {
        double batchNanos =
            measureMedian(
                selectBenchmark(PlacementBenchmark.class, "assignBatch")
                    .param("nodeCount", String.valueOf(nodeCount))
                    .param("areSplitsKnown", areSplitsKnown));
        row.add("%.0f".formatted(batchNanos / SPLIT_BATCH_SIZE));
      }
      row.addAll(measureRebuild(nodeCount));
      table.addRow(String.valueOf(nodeCount), row);
    }
    System.out.printf(
        "%n## Placement%n%nMedians of %d batches of %d splits. The target is 1000 ns.%n%n%s%n",
        BATCH_COUNT, SPLIT_BATCH_SIZE, table);
  }

  /** A rebuild is a single asynchronous event, so it is timed without JMH. */
  private static List<String> measureRebuild(int nodeCount) throws StartupException {
    try (Coordinator coordinator = new Coordinator()) {
      coordinator.growRing(nodeCount - 1);
      // Warm up the JIT compiler.
      for (int index = 0; index < BATCH_COUNT; index++) {
        coordinator.assignInNewScan(coordinator.createBatch());
      }
      Stopwatch stopwatch = Stopwatch.createStarted();
      long maxBatchNanos = coordinator.growRing(nodeCount);
      return List.of(
          String.valueOf(stopwatch.elapsed().toMillis()), "%.1f".formatted(maxBatchNanos / 1e6));
    }
  }

  @Setup
  public void beginScan() throws StartupException {
    coordinator = new Coordinator();
    coordinator.growRing(nodeCount);
    List<List<SplitDescription>> batches =
        Stream.generate(coordinator::createBatch).limit(2 * BATCH_COUNT).toList();
    if (areSplitsKnown) {
      batches.forEach(coordinator::assignInNewScan);
    }
    remainingBatches = batches.iterator();
    scan = coordinator.beginScan();
  }

  @TearDown
  public void closeScan() {
    scan.close();
    coordinator.close();
  }

  @Benchmark
  public void assignBatch() {
    scheduleSplits(scan, remainingBatches.next());
  }

  private static void scheduleSplits(CoordinatorScan<String> scan, List<SplitDescription> batch) {
    for (SplitAssignment<String> assignment : scan.assignSplits(batch, PartitionTags.NONE)) {
      checkState(assignment.getPlacement().recordSchedulingAttempt().size() == 1);
    }
  }

  /** A catalog whose list of workers can grow. */
  private static final class Coordinator implements AutoCloseable {
    private final List<Worker<String>> workers = new ArrayList<>();
    private final NearsideCache cache;
    private final SplitPlacer<String> placer;
    private int fileCount;

    Coordinator() throws StartupException {
      cache = NearsideCache.open(createSettings().setMemoryBytes(4L << 30));
      placer = cache.createSplitPlacer(() -> List.copyOf(workers));
    }

    /**
     * Assigns splits until the ring has {@code nodeCount} nodes. Returns the longest batch time in
     * nanoseconds.
     */
    long growRing(int nodeCount) {
      while (workers.size() < nodeCount) {
        workers.add(createWorker(workers.size()));
      }
      List<SplitDescription> batch = createBatch();
      long maxBatchNanos = 0;
      boolean isRingBuilt = false;
      while (!isRingBuilt) {
        long startNanos = System.nanoTime();
        isRingBuilt = placer.getRingShares(List.of("worker-" + (nodeCount - 1))).getFirst() > 0;
        try (CoordinatorScan<String> scan = beginScan()) {
          checkState(scan.assignSplits(batch, PartitionTags.NONE).size() == batch.size());
        }
        maxBatchNanos = Math.max(maxBatchNanos, System.nanoTime() - startNanos);
      }
      return maxBatchNanos;
    }

    /**
     * The mode is {@code FILL}, because the splits of a scan this large would otherwise bypass the
     * cache.
     */
    CoordinatorScan<String> beginScan() {
      return placer.beginScan(
          new ScanDescription("sales", "orders", Map.of()), CacheMode.FILL, AccessMode.CATALOG);
    }

    void assignInNewScan(List<SplitDescription> batch) {
      try (CoordinatorScan<String> scan = beginScan()) {
        scheduleSplits(scan, batch);
      }
    }

    List<SplitDescription> createBatch() {
      return Stream.generate(() ->
              "s3://company-lake/warehouse/sales/orders/dt=2027-01-03/20270103_041500_00042_abcde-%08d.parquet"
                  .formatted(fileCount++))
          .limit(SPLIT_BATCH_SIZE)
          .map(uri -> new SplitDescription(uri, 0, 100 << 20, "dt=2027-01-03"))
          .toList();
    }

    @Override
    public void close() {
      cache.close();
    }
  }
}
