package io.nearside.trino.scan;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.Math.toIntExact;

import io.trino.spi.connector.MemoryContext;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Limits the heap memory of speculative reads, which load data for a fill that the query itself has
 * not requested. This memory is not charged to any query, because a fill must not make a query
 * exceed its memory limit.
 */
final class FillHeapBudget {
  /**
   * Allows an eighth of the heap for blocks and another eighth for reader buffers. The sum is
   * within the heap headroom that Trino does not track.
   */
  static final FillHeapBudget SHARED = new FillHeapBudget(Runtime.getRuntime().maxMemory() / 8);

  private static final int BYTES_PER_PERMIT = 1 << 20;

  private final long limitBytes;
  private final Semaphore loadPermits;
  private final AtomicLong totalReaderBytes = new AtomicLong();

  /** {@code limitBytes} applies separately to the blocks being loaded and to the reader buffers. */
  FillHeapBudget(long limitBytes) {
    this.limitBytes = limitBytes;
    loadPermits = new Semaphore(toPermitCount(limitBytes), true);
  }

  long getLimitBytes() {
    return limitBytes;
  }

  /**
   * Waits until {@code maxBlockBytes} can be reserved, and runs {@code load} with that reservation.
   */
  void runLoad(long maxBlockBytes, Runnable load) {
    int permitCount = toPermitCount(maxBlockBytes);
    loadPermits.acquireUninterruptibly(permitCount);
    try {
      load.run();
    } finally {
      loadPermits.release(permitCount);
    }
  }

  ReaderMemory newReaderMemory() {
    return new ReaderMemory();
  }

  private static int toPermitCount(long bytes) {
    return toIntExact(bytes / BYTES_PER_PERMIT);
  }

  /** Counts the buffers of one file reader. */
  final class ReaderMemory implements MemoryContext {
    private long bytes;

    /** Never throws, because a file reader cannot recover from a failed reservation. */
    @Override
    public void setBytes(long currentBytes) {
      totalReaderBytes.addAndGet(currentBytes - bytes);
      bytes = currentBytes;
    }

    /**
     * Throws {@link IllegalStateException} if the buffers of all readers together exceed the limit.
     */
    void checkLimit() {
      long totalBytes = totalReaderBytes.get();
      checkState(
          totalBytes <= limitBytes,
          "Speculative readers hold %s bytes of heap, above the limit of %s bytes",
          totalBytes,
          limitBytes);
    }
  }
}
