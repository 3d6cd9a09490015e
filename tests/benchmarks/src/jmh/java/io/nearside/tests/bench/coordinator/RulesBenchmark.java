package io.nearside.tests.bench.coordinator;

import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createImmovableSplits;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createSettings;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createTempDirectory;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createWorker;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.measureMedian;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.runScan;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.selectBenchmark;
import static java.util.stream.Collectors.joining;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.tests.bench.MarkdownTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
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

/** Measures the cost of a large rules file on the coordinator. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 5)
@Measurement(iterations = 7)
public class RulesBenchmark {
  private static final int PARTITION_COUNT = 200_000;

  /** A rules file in which only the last rule matches. */
  public enum RuleSet {
    NONE("None", 0, ""),
    NAMES("10,000 names", 10_000, "table_%d|other_%<d_.*"),
    EXPRESSIONS("10,000 expressions", 10_000, "table_%d_[0-9]+"),
    MANY_NAMES("30,000 names", 30_000, "t%d");

    private final String label;
    private final int ruleCount;
    private final String patternFormat;

    RuleSet(String label, int ruleCount, String patternFormat) {
      this.label = label;
      this.ruleCount = ruleCount;
      this.patternFormat = patternFormat;
    }

    String toJson() {
      return IntStream.rangeClosed(1, ruleCount)
          .mapToObj(index ->
              "{\"schema\": \"sales\", \"table\": \"%s\", \"partition_column\": \"dt\", \"last\": \"7d\"}"
                  .formatted(index == ruleCount ? ".*" : patternFormat.formatted(index)))
          .collect(joining(",\n", "{\"rules\": [", "]}"));
    }
  }

  @Param public RuleSet ruleSet;

  private CacheSettings settings;
  private List<List<SplitDescription>> batches;

  /** A catalog that remains open for all iterations. */
  @State(Scope.Thread)
  public static class OpenCatalog {
    private NearsideCache cache;
    private SplitPlacer<String> placer;
    private int tableCount;

    @Setup
    public void openCatalog(RulesBenchmark benchmark) throws StartupException {
      cache = NearsideCache.open(benchmark.settings);
      placer = cache.createSplitPlacer(() -> List.of(createWorker(0)));
    }

    @TearDown
    public void closeCatalog() {
      cache.close();
    }

    /** Every call names a new table, because the matching rule of a known table is cached. */
    ScanDescription describeNextScan() {
      return new ScanDescription("sales", "new_table_" + tableCount++, Map.of());
    }
  }

  /** Closes the catalog that an iteration has opened, outside the timed region. */
  @State(Scope.Thread)
  public static class LoadedCatalog {
    private NearsideCache cache;

    @TearDown(Level.Iteration)
    public void closeCatalog() {
      cache.close();
    }
  }

  static void printReport() throws RunnerException {
    MarkdownTable table =
        new MarkdownTable(
            "Rules", List.of("Load ms", "First match of a table ms", "200,000 partitions ms"));
    for (RuleSet rules : RuleSet.values()) {
      List<String> row = new ArrayList<>();
      for (String method : List.of("loadRules", "matchTable", "scanPartitions")) {
        row.add(
            "%.1f"
                .formatted(
                    measureMedian(
                        selectBenchmark(RulesBenchmark.class, method)
                            .param("ruleSet", rules.name()))));
      }
      table.addRow(rules.label, row);
    }
    System.out.printf(
        "%n## Rules%n%nThe last rule matches, and has a partition window.%n%n%s%n", table);
  }

  @Setup
  public void createInputs() throws IOException {
    Path directory = createTempDirectory();
    settings =
        createSettings()
            .setRulesFile(Files.writeString(directory.resolve("rules.json"), ruleSet.toJson()))
            .setStateDirectory(directory.resolve("state"));
    batches =
        createImmovableSplits(
            IntStream.range(0, PARTITION_COUNT)
                .mapToObj(index ->
                    "dt=%s/shop=%d"
                        .formatted(LocalDate.of(2021, 1, 1).plusDays(index / 100), index % 100)),
            1 << 20);
  }

  @Benchmark
  public void loadRules(LoadedCatalog catalog) throws StartupException {
    catalog.cache = NearsideCache.open(settings);
  }

  @Benchmark
  public void matchTable(OpenCatalog catalog) {
    runScan(catalog.placer, catalog.describeNextScan(), List.of());
  }

  @Benchmark
  public void scanPartitions(OpenCatalog catalog) {
    runScan(catalog.placer, catalog.describeNextScan(), batches);
  }
}
