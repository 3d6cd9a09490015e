package io.nearside.tests.bench.reads;

import static com.google.common.io.MoreFiles.deleteRecursively;
import static io.airlift.units.DataSize.Unit.GIGABYTE;

import io.airlift.units.DataSize;
import io.nearside.tests.bench.MarkdownTable;
import io.nearside.tests.bench.Workload;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.concurrent.Callable;

/** Fills each cache with many small files on one thread, restarts it, and reads them again. */
final class SmallFilesBenchmark {
  private static final int FILE_BYTES = 4096;
  private static final int FILES_PER_DIRECTORY = 1000;
  private static final int WARM_UP_FILE_COUNT = 20_000;
  private static final int COMPARED_FILE_COUNT = 200_000;
  private static final int MAX_FILE_COUNT = 2_000_000;
  private static final DataSize MEMORY_SIZE = DataSize.of(1, GIGABYTE);

  /** This is far larger than the data, so neither cache evicts. */
  private static final DataSize DISK_SIZE = DataSize.of(50, GIGABYTE);

  private final Path sourceDirectory;
  private final Path cacheDirectory;

  private record Measurement(
      String label,
      int fileCount,
      double fillSeconds,
      double restartSeconds,
      double warmReadSeconds,
      double missRatio) {}

  SmallFilesBenchmark(Path workDirectory) {
    sourceDirectory = workDirectory.resolve("source");
    cacheDirectory = workDirectory.resolve("cache");
  }

  void run() throws Exception {
    writeSourceFiles();
    Callable<LocalCache> builtIn =
        () ->
            new BuiltInCache(
                sourceDirectory, cacheDirectory, DISK_SIZE, BuiltInCache.DEFAULT_PAGE_SIZE);
    Callable<LocalCache> nearside =
        () -> new NearsideLocalCache(sourceDirectory, cacheDirectory, DISK_SIZE, MEMORY_SIZE);

    // The first two measurements warm up the JIT compiler.
    measureCache("Built-in", builtIn, WARM_UP_FILE_COUNT);
    measureCache("Nearside", nearside, COMPARED_FILE_COUNT);
    Measurement candidate = measureCache("Nearside", nearside, COMPARED_FILE_COUNT);
    Measurement baseline = measureCache("Built-in", builtIn, COMPARED_FILE_COUNT);

    MarkdownTable table =
        new MarkdownTable(
            "Cache",
            List.of(
                "Files",
                "Fill s",
                "µs per file",
                "Restart s",
                "µs per file",
                "Warm read s",
                "Missed"));
    for (Measurement row :
        List.of(baseline, candidate, measureCache("Nearside", nearside, MAX_FILE_COUNT))) {
      table.addRow(
          row.label(),
          List.of(
              "%,d".formatted(row.fileCount()),
              "%.2f".formatted(row.fillSeconds()),
              "%.1f".formatted(row.fillSeconds() * 1e6 / row.fileCount()),
              "%.3f".formatted(row.restartSeconds()),
              "%.2f".formatted(row.restartSeconds() * 1e6 / row.fileCount()),
              "%.2f".formatted(row.warmReadSeconds()),
              "%.1f%%".formatted(row.missRatio() * 100)));
    }
    System.out.printf(
        "Small files of 4 kB each. A fill ends when all data is written.%n%n%s%n", table);

    String input = "%,d files of 4 kB".formatted(COMPARED_FILE_COUNT);
    new Workload(LocalCache.SECTION, "fill", input)
        .withTarget(5)
        .recordResult(candidate.fillSeconds(), baseline.label(), baseline.fillSeconds());
    new Workload(LocalCache.SECTION, "restart", input)
        .withTarget(20)
        .recordResult(candidate.restartSeconds(), baseline.label(), baseline.restartSeconds());
  }

  private Measurement measureCache(String label, Callable<LocalCache> cacheFactory, int fileCount)
      throws Exception {
    try {
      double fillSeconds;
      try (LocalCache cache = cacheFactory.call()) {
        cache.waitUntilIdle();
        fillSeconds = measureReadSeconds(cache, fileCount);
      }
      long startNanos = System.nanoTime();
      try (LocalCache cache = cacheFactory.call()) {
        cache.waitUntilIdle();
        double restartSeconds = getSecondsSince(startNanos);
        double warmReadSeconds = measureReadSeconds(cache, fileCount);
        double missRatio = (double) cache.getMissedBytes() / FILE_BYTES / fileCount;
        return new Measurement(
            label, fileCount, fillSeconds, restartSeconds, warmReadSeconds, missRatio);
      }
    } finally {
      deleteRecursively(cacheDirectory);
    }
  }

  private static double measureReadSeconds(LocalCache cache, int fileCount)
      throws IOException, InterruptedException {
    long startNanos = System.nanoTime();
    byte[] buffer = new byte[FILE_BYTES];
    for (int index = 0; index < fileCount; index++) {
      Location location =
          Location.of(
              "local:///" + index / FILES_PER_DIRECTORY + "/" + index % FILES_PER_DIRECTORY);
      try (TrinoInput input = cache.openInput(location, FILE_BYTES)) {
        input.readFully(0, buffer, 0, FILE_BYTES);
      }
    }
    cache.waitUntilIdle();
    return getSecondsSince(startNanos);
  }

  /**
   * Writes one directory and many symbolic links to it, so source reads are equally cheap for both
   * caches.
   */
  private void writeSourceFiles() throws IOException {
    Path directory = Files.createDirectories(sourceDirectory.resolve("0"));
    for (int index = 0; index < FILES_PER_DIRECTORY; index++) {
      Path file = Files.write(directory.resolve(String.valueOf(index)), new byte[FILE_BYTES]);
      Files.setLastModifiedTime(file, FileTime.from(LocalCache.MODIFICATION_TIME));
    }
    for (int index = 1; index < MAX_FILE_COUNT / FILES_PER_DIRECTORY; index++) {
      Files.createSymbolicLink(
          sourceDirectory.resolve(String.valueOf(index)), directory.getFileName());
    }
  }

  private static double getSecondsSince(long startNanos) {
    return (System.nanoTime() - startNanos) / 1e9;
  }
}
