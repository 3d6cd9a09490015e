package io.nearside.tests.bench.presto;

import static com.google.common.base.Verify.verify;

import io.nearside.tests.bench.Workload;
import java.io.File;
import java.nio.file.Files;
import java.util.concurrent.Callable;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/**
 * Fills each cache with many small files, and measures the time from a restart until recovery is
 * complete.
 */
final class PrestoRestartBenchmark {
  private static final int FILE_COUNT = 200_000;
  private static final int FILE_BYTES = 4096;
  private static final int RESTART_COUNT = 3;
  private static final long MEMORY_BYTES = 1 << 30;

  /** This is far larger than the data, so neither cache evicts. */
  private static final long DISK_BYTES = 50L << 30;

  private PrestoRestartBenchmark() {}

  static void run(File workDirectory) throws Exception {
    File sourceFile =
        Files.write(new File(workDirectory, "small").toPath(), new byte[FILE_BYTES]).toFile();
    sourceFile.setLastModified(PrestoReadBenchmarks.MODIFIED_MILLIS);
    double nearsideSeconds =
        measureRestartSeconds(() ->
            new NearsideVariant(
                sourceFile, new File(workDirectory, "nearside"), DISK_BYTES, MEMORY_BYTES));
    double alluxioSeconds =
        measureRestartSeconds(() ->
            new AlluxioVariant(
                sourceFile,
                new File(workDirectory, "alluxio"),
                DISK_BYTES,
                AlluxioVariant.NO_TIMEOUT));
    new Workload(
            PrestoReadBenchmarks.SECTION, "restart", String.format("%,d files of 4 kB", FILE_COUNT))
        .withTarget(20)
        .recordResult(nearsideSeconds, "Alluxio, tuned", alluxioSeconds);
  }

  /** Returns the minimum over all restarts. */
  private static double measureRestartSeconds(Callable<CacheVariant> variantFactory)
      throws Exception {
    try (CacheVariant variant = variantFactory.call()) {
      readAllFiles(variant);
    }
    double minSeconds = Double.MAX_VALUE;
    for (int restart = 1; restart <= RESTART_COUNT; restart++) {
      long startNanos = System.nanoTime();
      try (CacheVariant variant = variantFactory.call()) {
        variant.waitUntilIdle();
        minSeconds = Math.min(minSeconds, (System.nanoTime() - startNanos) / 1e9);
        if (restart == RESTART_COUNT) {
          readAllFiles(variant);
          verify(variant.missCount.get() == 0, "%s files were not recovered", variant.missCount);
        }
      }
    }
    return minSeconds;
  }

  private static void readAllFiles(CacheVariant variant) throws Exception {
    variant.waitUntilIdle();
    byte[] buffer = new byte[FILE_BYTES];
    for (int index = 0; index < FILE_COUNT; index++) {
      try (FSDataInputStream stream = variant.openFile(new Path("file:///" + index))) {
        stream.readFully(0, buffer);
      }
    }
    variant.waitUntilIdle();
  }
}
