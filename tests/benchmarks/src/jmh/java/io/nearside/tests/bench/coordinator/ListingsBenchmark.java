package io.nearside.tests.bench.coordinator;

import static com.google.common.base.Preconditions.checkState;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createSettings;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.createTempDirectory;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.measureMedian;
import static io.nearside.tests.bench.coordinator.CoordinatorBenchmarks.selectBenchmark;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.metadata.ListedFile;
import io.nearside.bridge.metadata.ListingRequest;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.tests.bench.MarkdownTable;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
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

/**
 * Measures the memory use of cached directory listings, and the cost of a lookup and an
 * invalidation.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
public class ListingsBenchmark {
  private static final int HOST_COUNT = 500;
  private static final int REPLICA_COUNT = 3;
  private static final List<Layout> LAYOUTS =
      List.of(
          new Layout(1_000_000, 100),
          new Layout(1_000_000, 5),
          new Layout(1_000_000, 1),
          new Layout(10_000_000, 5));

  private record Layout(int fileCount, int filesPerDirectory) {
    int getDirectoryCount() {
      return fileCount / filesPerDirectory;
    }
  }

  @Param("0")
  public int layoutIndex;

  private final Random random = new Random(0);
  private Layout layout;
  private NearsideCache cache;
  private TableKey tableKey;

  static void printReport() throws IOException, RunnerException, StartupException {
    MarkdownTable table =
        new MarkdownTable(
            "Files",
            List.of(
                "Per directory",
                "Budget, B per file",
                "Allocator, B per file",
                "Heap, B per file",
                "Lookup µs",
                "Invalidation µs"));
    // The first measurement loads the classes, whose heap use must not be counted.
    measureBytesPerFile(new Layout(100_000, 5));
    for (Layout layout : LAYOUTS) {
      List<String> row = new ArrayList<>();
      row.add(String.valueOf(layout.filesPerDirectory()));
      row.addAll(measureBytesPerFile(layout));
      for (String method : List.of("lookUpListing", "invalidatePartition")) {
        row.add(
            "%.2f"
                .formatted(
                    measureMedian(
                        selectBenchmark(ListingsBenchmark.class, method)
                            .param("layoutIndex", String.valueOf(LAYOUTS.indexOf(layout))))));
      }
      table.addRow("%,d".formatted(layout.fileCount()), row);
    }
    System.out.printf("%n## Listings%n%nThe target is 100 bytes per file.%n%n%s%n", table);
  }

  @Setup
  public void openCatalog() throws IOException, StartupException {
    layout = LAYOUTS.get(layoutIndex);
    cache = openCache();
    tableKey = new TableKey("sales", "orders");
    loadListings(cache, layout);
  }

  @TearDown
  public void closeCatalog() {
    cache.close();
  }

  @Benchmark
  public List<ListedFile> lookUpListing() throws IOException {
    List<ListedFile> files =
        cache
            .getMetadataCache()
            .listFiles(createRequest(random.nextInt(layout.getDirectoryCount())), List::of)
            .orElseThrow();
    checkState(files.size() == layout.filesPerDirectory(), "A timed lookup missed the cache");
    return files;
  }

  @Benchmark
  public void invalidatePartition() {
    cache
        .getMetadataCache()
        .invalidatePartition(tableKey, "part=" + random.nextInt(layout.getDirectoryCount()));
  }

  /** Returns the growth of the memory budget, the native allocator and the Java heap. */
  private static List<String> measureBytesPerFile(Layout layout)
      throws IOException, StartupException {
    // The cache is never closed, so the next measurement cannot reuse its memory pages.
    NearsideCache cache = openCache();
    Map<String, Long> before = cache.getStatistics();
    long initialHeapBytes = measureHeapBytes();
    loadListings(cache, layout);
    Map<String, Long> after = cache.getStatistics();
    List<String> values = new ArrayList<>();
    for (String statistic : List.of("memory_used_bytes", "memory_resident_bytes")) {
      values.add(
          "%.0f"
              .formatted(
                  (double) (after.get(statistic) - before.get(statistic)) / layout.fileCount()));
    }
    values.add(
        "%.2f"
            .formatted(
                (double) Math.max(0, measureHeapBytes() - initialHeapBytes) / layout.fileCount()));
    return values;
  }

  private static NearsideCache openCache() throws IOException, StartupException {
    Path rulesFile =
        Files.writeString(
            createTempDirectory().resolve("rules.json"),
            "{\"rules\": [{\"listing_staleness\": \"1h\"}]}");
    return NearsideCache.open(createSettings().setMemoryBytes(8L << 30).setRulesFile(rulesFile));
  }

  private static void loadListings(NearsideCache cache, Layout layout) throws IOException {
    Random random = new Random(0);
    for (int index = 0; index < layout.getDirectoryCount(); index++) {
      String location = getLocation(index);
      cache
          .getMetadataCache()
          .listFiles(
              createRequest(index),
              () ->
                  Stream.generate(() -> createFile(random, location))
                      .limit(layout.filesPerDirectory())
                      .toList());
    }
  }

  /** Returns a file with one block, and a name like those that Trino writes. */
  private static ListedFile createFile(Random random, String location) {
    long length = random.nextLong(128 << 20);
    List<String> hosts =
        random
            .ints(REPLICA_COUNT, 0, HOST_COUNT)
            .mapToObj(host -> "datanode-" + host + ".lake.example.com")
            .toList();
    return new ListedFile(
        location + "/20270103_041500_00042_abcde_" + new UUID(random.nextLong(), random.nextLong()),
        length,
        1_798_949_700_000L + random.nextInt(600_000),
        List.of(new ListedFile.Block(0, length, hosts)));
  }

  private static ListingRequest createRequest(int directoryIndex) {
    return new ListingRequest(
        "sales", "orders", "part=" + directoryIndex, getLocation(directoryIndex), "", true);
  }

  private static String getLocation(int directoryIndex) {
    return "hdfs://lake/warehouse/sales.db/orders/part=" + directoryIndex;
  }

  private static long measureHeapBytes() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
