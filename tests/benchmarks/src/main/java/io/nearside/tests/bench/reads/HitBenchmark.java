package io.nearside.tests.bench.reads;

import static com.google.common.base.Verify.verify;
import static io.airlift.units.DataSize.Unit.GIGABYTE;
import static io.airlift.units.DataSize.Unit.KILOBYTE;
import static io.airlift.units.DataSize.Unit.MEGABYTE;

import io.airlift.units.DataSize;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.RandomReadTimer;
import io.nearside.tests.bench.RandomReadTimer.PositionedReader;
import io.nearside.tests.bench.Workload;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.text.DecimalFormat;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;

/** Measures cache hits through {@code TrinoInput.readFully}, at random offsets of one file. */
final class HitBenchmark {
  private static final int FILE_BYTES = 1 << 30;
  private static final Location LOCATION = Location.of("local:///file");
  private static final DataSize DISK_SIZE = DataSize.of(2, GIGABYTE);
  private static final List<Integer> READ_BYTES = List.of(4 << 10, 64 << 10, 1 << 20, 8 << 20);
  private static final List<Integer> THREAD_COUNTS = List.of(1, 8);
  private static final int SEQUENTIAL_READ_BYTES = 1 << 20;
  private static final int WARM_UP_ROUND_COUNT = 2;
  private static final int ROUND_COUNT = 9;
  private static final double MIN_TIER_FRACTION = 0.98;

  private static final List<Tier> TIERS =
      List.of(
          new Tier("memory", DataSize.of(2, GIGABYTE), List.of(8.0, 4.0, 2.0, 2.0)),
          new Tier("disk", DataSize.of(16, MEGABYTE), List.of(3.0, 1.5, 1.0, 1.0)));

  private final Path workDirectory;
  private final byte[] content = new byte[FILE_BYTES];
  private final RandomReadTimer timer = new RandomReadTimer(content);
  private final Interleaver interleaver = new Interleaver();

  /** The built-in cache with each page size. The first has the default size. */
  private final List<LocalCache> builtInCaches = new ArrayList<>();

  private final MarkdownTable table =
      new MarkdownTable(
          "Tier",
          List.of(
              "Threads",
              "Read",
              "Nearside µs",
              "Built-in µs",
              "Tuned µs",
              "Copy µs",
              "pread µs",
              "Speedup",
              "Over tuned",
              "Target"));

  /**
   * A tier that serves the hits.
   *
   * @param targetSpeedups one target for each element of {@link #READ_BYTES}
   */
  private record Tier(String name, DataSize memorySize, List<Double> targetSpeedups) {}

  /** A variant of the benchmark. It opens one reader for each thread. */
  private interface ReaderFactory {
    PositionedReader openReader() throws IOException;
  }

  HitBenchmark(Path workDirectory) {
    this.workDirectory = workDirectory;
  }

  void run() throws Exception {
    new SplittableRandom(1).nextBytes(content);
    Path file = Files.write(workDirectory.resolve("file"), content);
    Files.setLastModifiedTime(file, FileTime.from(LocalCache.MODIFICATION_TIME));
    for (DataSize pageSize :
        List.of(
            BuiltInCache.DEFAULT_PAGE_SIZE, DataSize.of(64, KILOBYTE), DataSize.of(8, MEGABYTE))) {
      LocalCache cache =
          new BuiltInCache(
              workDirectory, workDirectory.resolve("built-in-" + pageSize), DISK_SIZE, pageSize);
      fillCache(cache);
      builtInCaches.add(cache);
    }

    try (timer;
        FileChannel channel = FileChannel.open(file)) {
      for (Tier tier : TIERS) {
        try (var nearside =
            new NearsideLocalCache(
                workDirectory, workDirectory.resolve(tier.name()), DISK_SIZE, tier.memorySize())) {
          fillCache(nearside);
          measureTier(tier, nearside, channel);
        }
      }
    }
    System.out.printf(
        "Hits: wall time divided by the read count. Tuned is the best of three page sizes.%n%n%s%n",
        table);
  }

  private void measureTier(Tier tier, NearsideLocalCache nearside, FileChannel channel)
      throws Exception {
    List<ReaderFactory> variants = new ArrayList<>();
    variants.add(timer::createCopyReader);
    variants.add(() -> new ChannelReader(channel, ByteBuffer.allocateDirect(READ_BYTES.getLast())));
    variants.add(() -> openReader(nearside));
    builtInCaches.forEach(cache -> variants.add(() -> openReader(cache)));

    long initialMissedBytes = getTotalMissedBytes(nearside);
    for (int threadCount : THREAD_COUNTS) {
      for (int readBytes : READ_BYTES) {
        List<Double> micros = measureVariants(variants, threadCount, readBytes);
        double copyMicros = micros.get(0);
        double preadMicros = micros.get(1);
        double nearsideMicros = micros.get(2);
        double builtInMicros = micros.get(3);
        double tunedMicros = Collections.min(micros.subList(3, micros.size()));
        double target = tier.targetSpeedups().get(READ_BYTES.indexOf(readBytes));
        String readSize = DataSize.succinctBytes(readBytes).toString();

        List<String> row = new ArrayList<>(List.of(String.valueOf(threadCount), readSize));
        DoubleStream.of(
                nearsideMicros,
                builtInMicros,
                tunedMicros,
                copyMicros,
                preadMicros,
                builtInMicros / nearsideMicros,
                tunedMicros / nearsideMicros)
            .forEach(value -> row.add((value < 100 ? "%.2f" : "%.0f").formatted(value)));
        row.add(new DecimalFormat("0.#").format(target));
        table.addRow(tier.name(), row);
        if (threadCount == 1) {
          new Workload(LocalCache.SECTION, "a hit from " + tier.name(), readSize)
              .withTarget(target)
              .recordResult(nearsideMicros / 1e6, "Built-in, tuned", tunedMicros / 1e6);
        }
      }
    }

    long missedBytes = getTotalMissedBytes(nearside) - initialMissedBytes;
    verify(missedBytes == 0, "The timed reads missed %s bytes", missedBytes);
    long servedBytes =
        nearside.getStatistic("memory_read_bytes") + nearside.getStatistic("disk_read_bytes");
    long tierBytes = nearside.getStatistic(tier.name() + "_read_bytes");
    verify(
        tierBytes > servedBytes * MIN_TIER_FRACTION,
        "The %s tier served only %s of %s bytes",
        tier.name(),
        tierBytes,
        servedBytes);
  }

  /** Returns the median microseconds per read, in the order of {@code variants}. */
  private List<Double> measureVariants(List<ReaderFactory> variants, int threadCount, int readBytes)
      throws Exception {
    for (ReaderFactory variant : variants) {
      loadPageCache(variant.openReader());
    }
    Map<ReaderFactory, Double> medians =
        interleaver.measureMedians(
            variants,
            WARM_UP_ROUND_COUNT,
            ROUND_COUNT,
            variant -> {
              List<PositionedReader> readers = new ArrayList<>();
              for (int thread = 0; thread < threadCount; thread++) {
                readers.add(variant.openReader());
              }
              return timer.measureMicrosPerRead(readers, readBytes);
            });
    return List.copyOf(medians.values());
  }

  private long getTotalMissedBytes(LocalCache nearside) {
    return nearside.getMissedBytes()
        + builtInCaches.stream().mapToLong(LocalCache::getMissedBytes).sum();
  }

  /** Some kernels evict idle pages, and the benchmark would then measure the physical disk. */
  private static void loadPageCache(PositionedReader reader) throws IOException {
    byte[] buffer = new byte[SEQUENTIAL_READ_BYTES];
    for (int position = 0; position < FILE_BYTES; position += buffer.length) {
      reader.readFully(position, buffer);
    }
  }

  private static PositionedReader openReader(LocalCache cache) throws IOException {
    TrinoInput input = cache.openInput(LOCATION, FILE_BYTES);
    return (position, buffer) -> input.readFully(position, buffer, 0, buffer.length);
  }

  private static void fillCache(LocalCache cache) throws IOException, InterruptedException {
    byte[] buffer = new byte[SEQUENTIAL_READ_BYTES];
    try (TrinoInput input = cache.openInput(LOCATION, FILE_BYTES)) {
      for (int position = 0; position < FILE_BYTES; position += buffer.length) {
        cache.waitUntilIdle();
        input.readFully(position, buffer, 0, buffer.length);
      }
    }
    cache.waitUntilIdle();
  }

  /** Calls {@code pread} into a direct buffer, with no copy to the heap. */
  private record ChannelReader(FileChannel channel, ByteBuffer directBuffer)
      implements PositionedReader {
    @Override
    public void readFully(int position, byte[] buffer) throws IOException {
      channel.read(directBuffer.clear().limit(buffer.length), position);
    }

    @Override
    public boolean fillsBuffer() {
      return false;
    }
  }
}
