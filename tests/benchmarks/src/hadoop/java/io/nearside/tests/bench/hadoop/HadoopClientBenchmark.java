package io.nearside.tests.bench.hadoop;

import static com.google.common.base.Verify.verify;

import io.nearside.tests.bench.Workload;
import io.nearside.tests.bench.latency.CliLatencies;
import io.nearside.tests.bench.latency.LatencyReport;
import io.nearside.tests.fixtures.HadoopCacheStatistics;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.JitMode;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Compares Hadoop's {@code FileSystem} on a real HDFS with and without the built jar, at its
 * defaults.
 */
public final class HadoopClientBenchmark {
  private static final int RUN_COUNT = 5;
  private static final int FILL_PASS_COUNT = 5;
  private static final int BUFFER_BYTES = 64 << 10;
  private static final int VECTORED_RANGE_COUNT = 16;
  private static final String SECTION = "Hadoop's FileSystem";
  private static final String BASELINE_LABEL = "HDFS alone";

  /** The last set is twice the default memory size, so most of its hits come from disk. */
  private static final List<FileSet> FILE_SETS =
      List.of(new FileSet(200, 256 << 10), new FileSet(1, 50 << 20), new FileSet(1, 500 << 20));

  private final FileSystem baseline;
  private final FileSystem nearside;
  private final LatencyReport report = new LatencyReport();
  private final byte[] buffer = new byte[BUFFER_BYTES];
  private final SplittableRandom random = new SplittableRandom(1);

  private record FileSet(int fileCount, int fileBytes) {
    List<Path> getPaths() {
      return IntStream.range(0, fileCount)
          .mapToObj(index -> new Path("/" + fileBytes + "/" + index))
          .toList();
    }

    String getLabel() {
      return "%s × %s kB".formatted(fileCount, fileBytes >> 10);
    }
  }

  private interface ReadPattern {
    void readFile(FSDataInputStream stream, int fileBytes) throws IOException;
  }

  private HadoopClientBenchmark(Hdfs hdfs, java.nio.file.Path cacheDirectory) throws IOException {
    baseline = openFileSystem(hdfs, Map.of());
    nearside =
        openFileSystem(
            hdfs,
            Map.of(
                "fs.hdfs.impl",
                "io.nearside.hadoop.NearsideDistributedFileSystem",
                "fs.cache.directories",
                cacheDirectory.toString(),
                "fs.cache.max-sizes",
                "8GB"));
  }

  /** The only argument is an empty work directory. */
  public static void main(String[] arguments) throws Exception {
    java.nio.file.Path workDirectory = java.nio.file.Path.of(arguments[0]);
    java.nio.file.Path cacheDirectory = workDirectory.resolve("cache");
    try (Hdfs hdfs =
        Hdfs.start(workDirectory.resolve("hdfs"), JitMode.FULL_SPEED, Hdfs.Route.DIRECT)) {
      HadoopClientBenchmark benchmark = new HadoopClientBenchmark(hdfs, cacheDirectory);
      for (FileSet files : FILE_SETS) {
        benchmark.measureFileSet(files);
      }
      new CliLatencies(benchmark.report).measureInvalidation(cacheDirectory);
      System.out.printf(
          "Medians of %s runs, each of which opens every file.%n%n%s%n",
          RUN_COUNT, benchmark.report);
    }
    // The clients leave non-daemon threads running.
    System.exit(0);
  }

  private void measureFileSet(FileSet files) throws Exception {
    report.compareOperations(
        new Workload(SECTION, "first read", files.getLabel()),
        RUN_COUNT,
        () -> rewriteFiles(files),
        () -> readFiles(nearside, files, this::readSequentially),
        BASELINE_LABEL,
        () -> readFiles(baseline, files, this::readSequentially));

    // A fill is dropped when the disk's write queue is full, so one pass may not cache everything.
    for (int pass = 0; pass < FILL_PASS_COUNT; pass++) {
      readFiles(nearside, files, this::readSequentially);
      HadoopCacheStatistics.waitUntilIdle();
    }
    long initialRemoteBytes = HadoopCacheStatistics.getStatistic("remote_read_bytes");
    measureWarmReads("whole, in sequence", files, this::readSequentially);
    measureWarmReads("64 kB at random", files, this::readRandomly);
    measureWarmReads("vectored", files, HadoopClientBenchmark::readVectored);
    long missedBytes = HadoopCacheStatistics.getStatistic("remote_read_bytes") - initialRemoteBytes;
    verify(missedBytes == 0, "The timed reads missed %s bytes", missedBytes);
  }

  private void measureWarmReads(String name, FileSet files, ReadPattern pattern) throws Exception {
    report.compareOperations(
        new Workload(SECTION, name, files.getLabel()).withTarget(2),
        RUN_COUNT,
        () -> readFiles(nearside, files, pattern),
        BASELINE_LABEL,
        () -> readFiles(baseline, files, pattern));
  }

  private static void readFiles(FileSystem fileSystem, FileSet files, ReadPattern pattern)
      throws IOException {
    for (Path path : files.getPaths()) {
      try (FSDataInputStream stream = fileSystem.open(path)) {
        pattern.readFile(stream, files.fileBytes());
      }
    }
  }

  private void readSequentially(FSDataInputStream stream, int fileBytes) throws IOException {
    for (int position = 0; position < fileBytes; position += BUFFER_BYTES) {
      stream.readFully(buffer);
    }
  }

  /** Reads a quarter of the file's length. */
  private void readRandomly(FSDataInputStream stream, int fileBytes) throws IOException {
    for (int index = 0; index < fileBytes / BUFFER_BYTES / 4; index++) {
      stream.readFully(random.nextInt(fileBytes - BUFFER_BYTES), buffer);
    }
  }

  /** Reads a quarter of the file in evenly spaced ranges, as a columnar reader would. */
  private static void readVectored(FSDataInputStream stream, int fileBytes) throws IOException {
    List<FileRange> ranges = new ArrayList<>();
    for (int index = 0; index < VECTORED_RANGE_COUNT; index++) {
      ranges.add(
          FileRange.createFileRange(
              (long) fileBytes / VECTORED_RANGE_COUNT * index,
              fileBytes / VECTORED_RANGE_COUNT / 4));
    }
    stream.readVectored(ranges, ByteBuffer::allocate);
    ranges.forEach(range ->
        verify(
            range.getData().join().remaining() == range.getLength(),
            "The read of %s is incomplete",
            range));
  }

  /** Gives the files new HDFS blocks, so the next read misses the cache. */
  private void rewriteFiles(FileSet files) throws IOException {
    random.nextBytes(buffer);
    for (Path path : files.getPaths()) {
      try (FSDataOutputStream stream = baseline.create(path)) {
        for (int position = 0; position < files.fileBytes(); position += BUFFER_BYTES) {
          stream.write(buffer);
        }
      }
    }
  }

  private static FileSystem openFileSystem(Hdfs hdfs, Map<String, String> properties)
      throws IOException {
    Configuration configuration = new Configuration();
    configuration.addResource(new Path(hdfs.getClientSiteFile().toString()));
    properties.forEach(configuration::set);
    return FileSystem.newInstance(URI.create(hdfs.getUri("/")), configuration);
  }
}
