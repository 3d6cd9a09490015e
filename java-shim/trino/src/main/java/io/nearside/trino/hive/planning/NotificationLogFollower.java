package io.nearside.trino.hive.planning;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import com.google.common.util.concurrent.Uninterruptibles;
import io.airlift.log.Logger;
import io.nearside.bridge.metadata.EventBatch;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.trino.catalog.CatalogCache;
import io.trino.spi.TrinoException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.thrift.TException;

/**
 * Applies the events of the notification log to the caches. Each query checks with one metastore
 * call that all events have been applied. If the log is unavailable or far ahead, the query
 * bypasses the caches and does not wait.
 */
final class NotificationLogFollower implements AutoCloseable {
  private static final Logger log = Logger.get(NotificationLogFollower.class);

  private static final Duration LOCK_TIMEOUT = Duration.ofMillis(250);
  private static final Duration RETRY_INTERVAL = Duration.ofSeconds(1);

  /** The interval at which the log is read while no query reads it, so that drops take effect. */
  private static final Duration IDLE_POLL_INTERVAL = Duration.ofSeconds(10);

  private static final long UNKNOWN_EVENT_ID = -1;

  private final NotificationLog notificationLog;
  private final MetadataCache metadataCache;
  private final ScheduledExecutorService executor =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("nearside-events").factory());
  private final AtomicBoolean isUnavailable = new AtomicBoolean();

  /** Guards updates of {@link #appliedEventId}. */
  private final Lock applyLock = new ReentrantLock();

  /** All events up to and including this id have been applied. */
  private volatile long appliedEventId = UNKNOWN_EVENT_ID;

  private volatile long lastSyncNanos;

  NotificationLogFollower(NotificationLog notificationLog, MetadataCache metadataCache) {
    this.notificationLog = notificationLog;
    this.metadataCache = metadataCache;
  }

  /**
   * Starts polling the log. An unreachable metastore does not fail the start-up, just as it does
   * not without Nearside.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // pollLog handles its failures.
  void start() {
    try {
      applyAllEvents();
    } catch (NotificationLog.LogDisabledException e) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          "Cannot use %s: %s".formatted(CatalogCache.METASTORE_EVENTS_PROPERTY, e.getMessage()));
    } catch (TException e) {
      markUnavailable(e);
    }
    executor.scheduleWithFixedDelay(
        this::pollLog, RETRY_INTERVAL.toMillis(), RETRY_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
  }

  /**
   * Applies the pending events, and returns whether all events from before this call are applied.
   */
  boolean catchUp() {
    if (isUnavailable.get()) {
      return false;
    }
    try {
      long latestEventId = notificationLog.getLatestEventId();
      if (latestEventId != appliedEventId) {
        if (latestEventId - appliedEventId > NotificationLog.MAX_BATCH_SIZE
            || !Uninterruptibles.tryLockUninterruptibly(applyLock, LOCK_TIMEOUT)) {
          // Make the next poll apply the backlog.
          lastSyncNanos = System.nanoTime() - IDLE_POLL_INTERVAL.toNanos();
          return false;
        }
        try {
          applyEventsUpTo(latestEventId);
        } finally {
          applyLock.unlock();
        }
      }
      lastSyncNanos = System.nanoTime();
    } catch (TException | RuntimeException e) {
      markUnavailable(e);
    }
    return !isUnavailable.get();
  }

  @Override
  public void close() {
    executor.shutdownNow();
    notificationLog.close();
  }

  private void pollLog() {
    try {
      if (isUnavailable.get()
          || System.nanoTime() - lastSyncNanos >= IDLE_POLL_INTERVAL.toNanos()) {
        applyAllEvents();
        if (isUnavailable.getAndSet(false)) {
          log.info("Following the metastore's notification log");
        }
      }
    } catch (TException | RuntimeException e) {
      markUnavailable(e);
    }
  }

  private void applyAllEvents() throws TException {
    applyLock.lock();
    try {
      long latestEventId = notificationLog.getLatestEventId();
      appliedEventId = appliedEventId == UNKNOWN_EVENT_ID ? latestEventId : appliedEventId;
      applyEventsUpTo(latestEventId);
      lastSyncNanos = System.nanoTime();
    } finally {
      applyLock.unlock();
    }
  }

  private void applyEventsUpTo(long latestEventId) throws TException {
    // Either another thread has applied later events, or the metastore's database has been restored
    // from a backup.
    if (latestEventId < appliedEventId) {
      long recheckedEventId = notificationLog.getLatestEventId();
      appliedEventId =
          recheckedEventId < appliedEventId
              ? metadataCache.applyEvents(appliedEventId, recheckedEventId, new EventBatch())
              : appliedEventId;
    }
    while (appliedEventId < latestEventId) {
      appliedEventId =
          metadataCache.applyEvents(
              appliedEventId, latestEventId, notificationLog.readEventsAfter(appliedEventId));
    }
  }

  private void markUnavailable(Exception cause) {
    if (!isUnavailable.getAndSet(true) && !executor.isShutdown()) {
      metadataCache.resetAfterLostEvents();
      log.warn(
          cause,
          "Cannot read the metastore's notification log; queries will bypass the metastore and listing caches until it is available");
    }
  }
}
