package io.nearside.bridge.split;

import static io.nearside.bridge.jni.NativeCalls.callUnchecked;
import static io.nearside.bridge.jni.NativeCalls.parseMessage;
import static java.util.Collections.emptyList;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.protocol.Protocol;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/**
 * On the coordinator: starts the scans of one catalog, and keeps the native hash ring in step with
 * the engine's workers.
 *
 * @param <A> the engine's address type
 */
public final class SplitPlacer<A> {
  private static final long REFRESH_INTERVAL_NANOS = SECONDS.toNanos(1);

  private final long catalogHandle;
  private final Supplier<List<Worker<A>>> workerSupplier;

  /**
   * The native library returns indexes into {@link #workers}. An update holds the write lock, and
   * an assignment holds the read lock, so both sides always use the same list.
   */
  private final ReadWriteLock workersLock = new ReentrantReadWriteLock();

  private List<Worker<A>> workers = emptyList();

  /** Guarded by this object's monitor, which also serializes calls to {@link #workerSupplier}. */
  private long lastRefreshNanos = System.nanoTime() - REFRESH_INTERVAL_NANOS;

  /** Internal to the bridge. */
  public SplitPlacer(long catalogHandle, Supplier<List<Worker<A>>> workerSupplier) {
    this.catalogHandle = catalogHandle;
    this.workerSupplier = workerSupplier;
  }

  /** Starts the scan of one table in one query. The caller must close the result. */
  public CoordinatorScan<A> beginScan(ScanDescription scan, CacheMode mode, AccessMode accessMode) {
    byte[] request = scan.serialize(mode, accessMode);
    byte[] response = callUnchecked(() -> NativeSplit.beginScan(catalogHandle, request));
    return new CoordinatorScan<>(this, parseMessage(Protocol.BeginScanResponse.parser(), response));
  }

  /** Returns the fraction of the hash ring that each of {@code nodeIds} owns now. */
  public List<Double> getRingShares(List<String> nodeIds) {
    return callUnchecked(() -> refreshWorkers(nodeIds));
  }

  List<SplitAssignment<A>> assignSplits(CoordinatorScan<A> scan, byte[] request) {
    refreshWorkersIfDue();
    byte[] response;
    List<Worker<A>> currentWorkers;
    workersLock.readLock().lock();
    try {
      response = callUnchecked(() -> NativeSplit.assignSplits(scan.handle, request));
      currentWorkers = workers;
    } finally {
      workersLock.readLock().unlock();
    }
    List<Protocol.AssignSplitsResponse.Assignment> messages =
        parseMessage(Protocol.AssignSplitsResponse.parser(), response).getAssignmentsList();
    List<SplitAssignment<A>> assignments = new ArrayList<>(messages.size());
    for (Protocol.AssignSplitsResponse.Assignment message : messages) {
      SplitPlacement<A> placement =
          message.hasPlacement()
              ? new SplitPlacement<>(scan, message.getPlacement(), currentWorkers)
              : null;
      assignments.add(new SplitAssignment<>(message, placement));
    }
    return assignments;
  }

  void recordSchedulingDelay(long scanHandle, long ticket, long delayNanos) {
    NativeSplit.recordSchedulingDelay(catalogHandle, scanHandle, ticket, delayNanos);
  }

  /** Internal to the bridge: passes the live workers to the library, at most once per second. */
  public synchronized void refreshWorkersIfDue() {
    if (System.nanoTime() - lastRefreshNanos >= REFRESH_INTERVAL_NANOS) {
      try {
        refreshWorkers(emptyList());
      } catch (IOException ignored) {
        // The catalog was closed during the scan, which continues with the previous workers.
      }
    }
  }

  private synchronized List<Double> refreshWorkers(List<String> ringShareNodeIds)
      throws IOException {
    List<Worker<A>> liveWorkers = workerSupplier.get();
    Protocol.UpdateWorkersRequest.Builder request =
        Protocol.UpdateWorkersRequest.newBuilder().addAllRingShareNodeIds(ringShareNodeIds);
    for (Worker<A> worker : liveWorkers) {
      request.addWorkers(Protocol.Node.newBuilder().setId(worker.id).setHost(worker.host));
    }
    byte[] response;
    workersLock.writeLock().lock();
    try {
      response = NativeSplit.updateWorkers(catalogHandle, request.build().toByteArray());
      workers = liveWorkers;
    } finally {
      workersLock.writeLock().unlock();
    }
    lastRefreshNanos = System.nanoTime();
    return parseMessage(Protocol.UpdateWorkersResponse.parser(), response).getRingSharesList();
  }
}
