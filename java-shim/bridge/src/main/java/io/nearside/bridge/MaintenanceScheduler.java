package io.nearside.bridge;

import static io.nearside.bridge.jni.NativeCalls.EMPTY_MESSAGE;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.nearside.bridge.protocol.Protocol;
import java.io.IOException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;

/** Runs a catalog's periodic tasks. */
final class MaintenanceScheduler {
  private static final long INTERVAL_SECONDS = 1;

  private interface Task {
    void run() throws IOException;
  }

  private final long catalogHandle;
  private final boolean isCoordinator;
  private final ScheduledExecutorService executor;

  /**
   * The advisor's task gets a second thread, because planning or a slow state directory must not
   * delay the cache's task.
   */
  MaintenanceScheduler(long catalogHandle, boolean hasAdvisor, ThreadFactory threadFactory) {
    this.catalogHandle = catalogHandle;
    isCoordinator = hasAdvisor;
    executor = Executors.newScheduledThreadPool(hasAdvisor ? 2 : 1, threadFactory);
    scheduleNativeTask(Protocol.MaintenanceRequest.newBuilder().setMaintainCache(EMPTY_MESSAGE));
    if (hasAdvisor) {
      scheduleNativeTask(
          Protocol.MaintenanceRequest.newBuilder().setMaintainAdvisor(EMPTY_MESSAGE));
    }
  }

  /** Cancels all future runs, and does not wait for a task that is running. */
  void shutDown() {
    executor.shutdownNow();
  }

  /** Runs {@code task} once per second if this node is a coordinator. */
  void scheduleOnCoordinator(Runnable task) {
    if (isCoordinator) {
      scheduleTask(task::run);
    }
  }

  private void scheduleNativeTask(Protocol.MaintenanceRequest.Builder task) {
    byte[] request = task.build().toByteArray();
    scheduleTask(() -> NativeCatalog.runMaintenance(catalogHandle, request));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Shutting down the executor cancels the task.
  private void scheduleTask(Task task) {
    executor.scheduleWithFixedDelay(
        () -> runTask(task), INTERVAL_SECONDS, INTERVAL_SECONDS, SECONDS);
  }

  /** Catches failures, because an exception would cancel all later runs of the task. */
  private static void runTask(Task task) {
    try {
      task.run();
    } catch (IOException | RuntimeException ignored) {
      // The catalog is closing, the engine cannot list its workers yet, or the library has logged a
      // panic. The next run may succeed.
    }
  }
}
