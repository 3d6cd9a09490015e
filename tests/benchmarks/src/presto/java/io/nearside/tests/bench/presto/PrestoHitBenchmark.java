package io.nearside.tests.bench.presto;

import static com.google.common.base.Verify.verify;
import static java.util.Collections.singletonList;

import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.RandomReadTimer;
import io.nearside.tests.bench.RandomReadTimer.PositionedReader;
import io.nearside.tests.bench.Workload;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/** Measures cache hits through {@code readFully} on one thread, at random offsets of one file. */
final class PrestoHitBenchmark {
  private static final int FILE_BYTES = 512 << 20;
  private static final long CACHE_BYTES = 1 << 30;
  private static final long SMALL_MEMORY_BYTES = 16 << 20;
  private static final Path PATH = new Path("file:///file");
  private static final int[] READ_KILOBYTES = {4, 64, 1024, 8192};
  private static final int WARM_UP_ROUND_COUNT = 3;
  private static final int ROUND_COUNT = 9;
  private static final double MIN_TIER_FRACTION = 0.96;

  private final byte[] content = new byte[FILE_BYTES];
  private final RandomReadTimer timer = new RandomReadTimer(content);
  private final Interleaver interleaver = new Interleaver();

  /**
   * Alluxio with its defaults, then on disk with three page sizes, then on the heap with the same
   * three.
   */
  private final List<CacheVariant> baselines = new ArrayList<>();

  private final MarkdownTable table =
      new MarkdownTable(
          "Tier",
          Arrays.asList(
              "Read",
              "Nearside",
              "Alluxio",
              "Tuned",
              "On the heap",
              "Copy",
              "Speedup",
              "Over tuned",
              "Over the heap",
              "Target"));

  void run(File workDirectory) throws Exception {
    new Random(1).nextBytes(content);
    File sourceFile = Files.write(new File(workDirectory, "file").toPath(), content).toFile();
    sourceFile.setLastModified(PrestoReadBenchmarks.MODIFIED_MILLIS);
    baselines.add(new AlluxioVariant(sourceFile, new File(workDirectory, "default"), CACHE_BYTES));
    for (String storeType : Arrays.asList("LOCAL", "MEM")) {
      for (String pageSize : Arrays.asList("64KB", "1MB", "8MB")) {
        baselines.add(
            new AlluxioVariant(
                sourceFile,
                new File(workDirectory, storeType + pageSize),
                CACHE_BYTES,
                AlluxioVariant.NO_TIMEOUT,
                "store.type=" + storeType,
                "page.size=" + pageSize));
      }
    }

    // The memory tier is shared by the process, so two caches of different sizes cannot be open at
    // once.
    try (NearsideVariant nearside =
        new NearsideVariant(
            sourceFile, new File(workDirectory, "memory"), CACHE_BYTES, CACHE_BYTES)) {
      measureTier("memory", nearside, 2);
    }
    try (NearsideVariant nearside =
        new NearsideVariant(
            sourceFile, new File(workDirectory, "disk"), CACHE_BYTES, SMALL_MEMORY_BYTES)) {
      measureTier("disk", nearside, 1);
    }
    for (CacheVariant baseline : baselines) {
      baseline.close();
    }
    timer.close();
    System.out.printf(
        "Hits, in microseconds. Tuned and heap are each the best of three page sizes.%n%n%s%n",
        table);
  }

  private void measureTier(String tier, NearsideVariant nearside, int targetSpeedup)
      throws Exception {
    List<CacheVariant> variants = new ArrayList<>(baselines);
    variants.add(0, nearside);
    for (int readKilobytes : READ_KILOBYTES) {
      List<Double> micros = measureVariants(variants, readKilobytes << 10);
      double nearsideMicros = micros.get(0);
      double defaultMicros = micros.get(1);
      double tunedMicros = Collections.min(micros.subList(1, 5));
      double heapMicros = Collections.min(micros.subList(5, 8));
      double copyMicros = micros.get(8);

      String readSize = readKilobytes + " kB";
      List<String> row = new ArrayList<>();
      row.add(readSize);
      DoubleStream.of(
              nearsideMicros,
              defaultMicros,
              tunedMicros,
              heapMicros,
              copyMicros,
              defaultMicros / nearsideMicros,
              tunedMicros / nearsideMicros,
              heapMicros / nearsideMicros)
          .forEach(value -> row.add(String.format("%.2f", value)));
      row.add(String.valueOf(targetSpeedup));
      table.addRow(tier, row);
      new Workload(PrestoReadBenchmarks.SECTION, "a hit from " + tier, readSize)
          .withTarget(targetSpeedup)
          .recordResult(nearsideMicros / 1e6, "Alluxio, tuned", tunedMicros / 1e6);
    }
    long servedBytes =
        nearside.getStatistic("memory_read_bytes") + nearside.getStatistic("disk_read_bytes");
    long tierBytes = nearside.getStatistic(tier + "_read_bytes");
    verify(
        tierBytes > servedBytes * MIN_TIER_FRACTION,
        "The %s tier served only %s of %s bytes",
        tier,
        tierBytes,
        servedBytes);
  }

  /** Returns the median microseconds per read of each variant, followed by that of a heap copy. */
  private List<Double> measureVariants(List<CacheVariant> variants, int readBytes)
      throws Exception {
    List<PositionedReader> readers = new ArrayList<>();
    for (CacheVariant variant : variants) {
      readWholeFile(variant);
      variant.missCount.set(0);
      FSDataInputStream stream = variant.openFile(PATH);
      readers.add(stream::readFully);
    }
    readers.add(timer.createCopyReader());
    Map<PositionedReader, Double> medians =
        interleaver.measureMedians(
            readers,
            WARM_UP_ROUND_COUNT,
            ROUND_COUNT,
            reader -> timer.measureMicrosPerRead(singletonList(reader), readBytes));
    variants.forEach(variant ->
        verify(variant.missCount.get() == 0, "%s timed reads missed the cache", variant.missCount));
    return new ArrayList<>(medians.values());
  }

  /** The first call fills the cache. Later calls reload any pages that the kernel has evicted. */
  private static void readWholeFile(CacheVariant variant) throws Exception {
    byte[] buffer = new byte[1 << 20];
    try (FSDataInputStream stream = variant.openFile(PATH)) {
      for (int position = 0; position < FILE_BYTES; position += buffer.length) {
        variant.waitUntilIdle();
        stream.readFully(position, buffer);
      }
    }
    variant.waitUntilIdle();
  }
}
