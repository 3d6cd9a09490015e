package io.nearside.tests.bench;

import static com.google.common.base.Verify.verify;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/** Times positioned reads at random offsets of one file. */
public final class RandomReadTimer implements AutoCloseable {
  private static final long SAMPLE_NANOS = 100_000_000;

  /** The clock is read once for this many bytes, so that it adds little to small reads. */
  private static final int BYTES_PER_CLOCK_READ = 1 << 20;

  private final byte[] content;
  private final ExecutorService executor = Executors.newCachedThreadPool();

  /** Reads the file on one thread. */
  public interface PositionedReader {
    void readFully(int position, byte[] buffer) throws IOException;

    /**
     * Returns false if the reader leaves the bytes elsewhere, so {@code buffer} cannot be verified.
     */
    default boolean fillsBuffer() {
      return true;
    }
  }

  /** {@code content} is the expected content of the file. */
  public RandomReadTimer(byte[] content) {
    this.content = content;
  }

  /** Returns a reader that only copies from the heap, which is the lower bound for any cache. */
  public PositionedReader createCopyReader() {
    return (position, buffer) -> System.arraycopy(content, position, buffer, 0, buffer.length);
  }

  /**
   * Runs each reader on its own thread, and returns the wall time divided by the total read count.
   */
  public double measureMicrosPerRead(List<PositionedReader> readers, int readBytes)
      throws InterruptedException, ExecutionException {
    AtomicLong deadlineNanos = new AtomicLong();
    List<Callable<Long>> tasks = new ArrayList<>();
    for (PositionedReader reader : readers) {
      byte[] buffer = new byte[readBytes];
      tasks.add(() -> readUntil(deadlineNanos.get(), reader, buffer));
    }
    long startNanos = System.nanoTime();
    deadlineNanos.set(startNanos + SAMPLE_NANOS);
    long readCount = 0;
    for (Future<Long> result : executor.invokeAll(tasks)) {
      readCount += result.get();
    }
    return (System.nanoTime() - startNanos) / 1000.0 / readCount;
  }

  @Override
  public void close() {
    executor.shutdown();
  }

  private long readUntil(long deadlineNanos, PositionedReader reader, byte[] buffer)
      throws IOException {
    SplittableRandom random = new SplittableRandom();
    int batchSize = Math.max(1, BYTES_PER_CLOCK_READ / buffer.length);
    int positionBound = content.length - buffer.length;
    long readCount = 0;
    int position = 0;
    do {
      for (int index = 0; index < batchSize; index++, readCount++) {
        position = random.nextInt(positionBound);
        reader.readFully(position, buffer);
      }
    } while (System.nanoTime() < deadlineNanos);
    verify(
        !reader.fillsBuffer()
            || ByteBuffer.wrap(buffer).equals(ByteBuffer.wrap(content, position, buffer.length)),
        "The read at position %s returned wrong bytes",
        position);
    return readCount;
  }
}
