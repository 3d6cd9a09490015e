package io.nearside.bridge.split;

import static java.util.Collections.emptyList;

import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/**
 * On the coordinator: the candidate workers for one split.
 *
 * @param <A> the engine's address type
 */
public final class SplitPlacement<A> {
  private final CoordinatorScan<A> scan;
  private final long ticket;

  /** The fallback worker, if there is one, and then the preferred worker. */
  private final List<A> addresses;

  private final int bundleId;
  private boolean hasSchedulingAttempt;
  private long firstAttemptNanos;

  SplitPlacement(
      CoordinatorScan<A> scan,
      Protocol.AssignSplitsResponse.Placement message,
      List<Worker<A>> workers) {
    this.scan = scan;
    ticket = message.getTicket();
    bundleId = message.getBundleId();
    List<A> preferred =
        message.hasPreferredWorker()
            ? workers.get(message.getPreferredWorker()).addresses
            : emptyList();
    if (message.hasFallbackWorker()) {
      addresses = new ArrayList<>(workers.get(message.getFallbackWorker()).addresses);
      addresses.addAll(preferred);
    } else {
      addresses = preferred;
    }
  }

  /**
   * Records that the scheduler is trying to assign the split, and returns the candidate addresses.
   * Only the scheduler may call it, because a repeated call reports that the preferred worker has
   * delayed the split.
   *
   * <p>The candidate with the shortest queue should get the split, and the last one in a tie. If
   * the list is empty, any worker may.
   */
  public synchronized List<A> recordSchedulingAttempt() {
    if (hasSchedulingAttempt) {
      scan.recordSchedulingDelay(ticket, System.nanoTime() - firstAttemptNanos);
    } else {
      hasSchedulingAttempt = true;
      firstAttemptNanos = System.nanoTime();
    }
    return addresses;
  }

  /**
   * Returns an id that is equal for the splits of a batch that should run as one on their single
   * candidate. It is empty unless the split has exactly one candidate.
   */
  public OptionalInt getBundleId() {
    return addresses.size() == 1 ? OptionalInt.of(bundleId) : OptionalInt.empty();
  }

  /**
   * Returns true if the split has two candidates. Such splits should be last in their batch, so
   * that the fallback workers already have their own splits when the scheduler compares queues.
   */
  public boolean hasFallbackWorker() {
    return addresses.size() > 1;
  }

  /**
   * Returns the value of the split's JSON property {@code ticket}, which names the node that may
   * admit it. It is {@link SplitAssignment#UNPLACED_TICKET} if the scheduler never asked for the
   * addresses, as in a bucketed scan.
   */
  public synchronized long getTicket() {
    return hasSchedulingAttempt ? ticket : SplitAssignment.UNPLACED_TICKET;
  }
}
