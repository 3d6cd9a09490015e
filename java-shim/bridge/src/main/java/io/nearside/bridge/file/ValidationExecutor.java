package io.nearside.bridge.file;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Runs the validations of file versions that must pass before fetched bytes are published. */
final class ValidationExecutor extends ThreadPoolExecutor {
  /** A validation is one status call to storage, so the threads are mostly blocked. */
  private static final int THREAD_COUNT = 16;

  private static final int QUEUE_CAPACITY = 1024;
  private static final long IDLE_TIMEOUT_SECONDS = 30;
  private static final long BATCH_DELAY_NANOS = MILLISECONDS.toNanos(4);

  ValidationExecutor(ThreadFactory threadFactory) {
    // A validation holds native memory and must not be discarded. If the queue is full or the
    // executor has shut down, the caller runs it.
    super(
        THREAD_COUNT,
        THREAD_COUNT,
        IDLE_TIMEOUT_SECONDS,
        SECONDS,
        new ArrayBlockingQueue<>(QUEUE_CAPACITY),
        threadFactory,
        (task, executor) -> task.run());
    allowCoreThreadTimeOut(true);
  }

  /**
   * Sleeps briefly if the queue is empty, so that validations accumulate. Waking a thread that
   * waits on the queue costs the reader more than reading a small file does.
   */
  @Override
  protected void afterExecute(Runnable task, @Nullable Throwable failure) {
    if (getQueue().isEmpty()) {
      LockSupport.parkNanos(BATCH_DELAY_NANOS);
    }
  }
}
