package io.nearside.tests.bench.coordinator;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Lists;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.bridge.split.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The entry point of the microbenchmarks, which call the coordinator's side of the bridge. */
public final class CoordinatorBenchmarks {
  /** JMH's forks inherit this system property. */
  private static final String WORK_DIRECTORY_PROPERTY = "nearside.work-directory";

  /** The number of splits that an engine requests from a split source at once. */
  static final int SPLIT_BATCH_SIZE = 1000;

  private CoordinatorBenchmarks() {}

  /** The arguments are the benchmark's name and an empty work directory. */
  public static void main(String[] arguments) throws Exception {
    System.setProperty(WORK_DIRECTORY_PROPERTY, arguments[1]);
    switch (arguments[0]) {
      case "listings" -> ListingsBenchmark.printReport();
      case "rules" -> RulesBenchmark.printReport();
      case "recording" -> RecordingBenchmark.printReport();
      case "placement" -> PlacementBenchmark.printReport();
      default -> throw new IllegalArgumentException("Unknown benchmark: " + arguments[0]);
    }
  }

  /** Returns the options that run one benchmark method in a forked JVM, without progress output. */
  static ChainedOptionsBuilder selectBenchmark(Class<?> benchmarkClass, String methodName) {
    return new OptionsBuilder()
        .include(Pattern.quote(benchmarkClass.getName() + "." + methodName) + "$")
        .forks(1)
        .jvmArgsAppend(
            "-D%s=%s"
                .formatted(WORK_DIRECTORY_PROPERTY, System.getProperty(WORK_DIRECTORY_PROPERTY)))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  /** Returns the median score of the measured iterations, in the benchmark's output time unit. */
  static double measureMedian(ChainedOptionsBuilder options) throws RunnerException {
    return new Runner(options.build())
        .runSingle()
        .getPrimaryResult()
        .getStatistics()
        .getPercentile(50);
  }

  static Path createTempDirectory() throws IOException {
    return Files.createTempDirectory(Path.of(System.getProperty(WORK_DIRECTORY_PROPERTY)), "trial");
  }

  static CacheSettings createSettings() {
    return new CacheSettings("bench", "").setLocalNode("worker-0", "host");
  }

  static Worker<String> createWorker(int index) {
    return new Worker<>("worker-" + index, "host", "address " + index);
  }

  /**
   * Returns batches with one split for each partition. The splits are immovable, which excludes
   * placement.
   */
  static List<List<SplitDescription>> createImmovableSplits(
      Stream<String> partitions, long splitBytes) {
    return Lists.partition(
        partitions
            .map(partition ->
                new SplitDescription("s3://lake/" + partition + "/0", 0, splitBytes, partition)
                    .setMovable(false))
            .toList(),
        SPLIT_BATCH_SIZE);
  }

  /** Runs one scan from start to end. */
  static void runScan(
      SplitPlacer<String> placer,
      ScanDescription description,
      List<List<SplitDescription>> batches) {
    try (CoordinatorScan<String> scan =
        placer.beginScan(description, CacheMode.AUTO, AccessMode.CATALOG)) {
      for (List<SplitDescription> batch : batches) {
        checkState(scan.assignSplits(batch, PartitionTags.NONE).size() == batch.size());
      }
    }
  }
}
