package io.nearside.trino.system;

import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.metrics.Metrics;
import java.time.Duration;

/** The progress of one preload on this worker. This class is thread-safe. */
final class PreloadProgress {
  /**
   * After this time without activity, missing splits are no longer awaited. With fault-tolerant
   * execution, they may have run before this worker was restarted.
   */
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(30);

  private int runningSplitCount;
  private int finishedSplitCount;
  private long remoteReadBytes;
  private long notAdmittedBytes;
  private long decodedFillBytes;
  private long lastActivityNanos = System.nanoTime();

  synchronized void recordSplitStarted() {
    runningSplitCount++;
  }

  synchronized void recordSplitFinished(Metrics metrics) {
    runningSplitCount--;
    finishedSplitCount++;
    lastActivityNanos = System.nanoTime();
    remoteReadBytes += getCount(metrics, "nearsideRemoteReadBytes");
    notAdmittedBytes += getCount(metrics, "nearsideUnkeptBytes");
    decodedFillBytes += getCount(metrics, "nearsideDecodedFillBytes");
  }

  synchronized boolean isComplete(int expectedSplitCount) {
    return runningSplitCount == 0
        && (finishedSplitCount >= expectedSplitCount
            || System.nanoTime() - lastActivityNanos > IDLE_TIMEOUT.toNanos());
  }

  synchronized PreloadResult toResult(String nodeId) {
    return new PreloadResult(
        nodeId, finishedSplitCount, remoteReadBytes, notAdmittedBytes, decodedFillBytes);
  }

  private static long getCount(Metrics metrics, String name) {
    return metrics.getMetrics().get(name) instanceof LongCount count ? count.getTotal() : 0;
  }
}
