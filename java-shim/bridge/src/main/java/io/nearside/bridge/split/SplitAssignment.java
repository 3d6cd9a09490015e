package io.nearside.bridge.split;

import io.nearside.bridge.protocol.Protocol;
import org.jspecify.annotations.Nullable;

/**
 * On the coordinator: how one split is cached, and where it should run.
 *
 * @param <A> the engine's address type
 */
public final class SplitAssignment<A> {
  /** The ticket of a split that any worker may admit. */
  public static final long UNPLACED_TICKET = 0;

  private final byte[] stamp;
  private final boolean isAdmitted;
  private final boolean isMemoryOnly;
  private final long epoch;
  private final boolean hasMinFileAge;
  private final @Nullable SplitPlacement<A> placement;

  SplitAssignment(
      Protocol.AssignSplitsResponse.Assignment message, @Nullable SplitPlacement<A> placement) {
    stamp = message.getStamp().toByteArray();
    isAdmitted = message.getIsAdmitted();
    isMemoryOnly = message.getIsMemoryOnly();
    epoch = message.getEpoch();
    hasMinFileAge = message.getHasMinFileAge();
    this.placement = placement;
  }

  /**
   * Returns the serialized cache metadata for the split's JSON property {@code stamp}. Java must
   * pass it to {@link SplitContext#setAssignment} without reading or modifying it.
   */
  public byte[] getStamp() {
    return stamp;
  }

  /** Returns true if the split will be cached, unless its worker finds a reason not to. */
  public boolean isAdmitted() {
    return isAdmitted;
  }

  /** Returns true if a rule forbids writing the split's data to disk. */
  public boolean isMemoryOnly() {
    return isMemoryOnly;
  }

  /** Returns a number that every drop or invalidation of the split's table or partition changes. */
  public long getEpoch() {
    return epoch;
  }

  /**
   * Returns true if the file is old enough that any later change alters its modification time. It
   * is false unless {@link SplitDescription#setFileModifiedMillis} was called.
   */
  public boolean hasMinFileAge() {
    return hasMinFileAge;
  }

  /** Returns null if the split keeps the addresses that the connector gave it. */
  public @Nullable SplitPlacement<A> getPlacement() {
    return placement;
  }
}
