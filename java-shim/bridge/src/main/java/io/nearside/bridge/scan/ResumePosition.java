package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;

/** The position at which the engine's reader resumes after serving from the cache has failed. */
public final class ResumePosition {
  private final Protocol.ResumePosition message;

  ResumePosition(Protocol.ResumePosition message) {
    this.message = message;
  }

  /** Returns the file offset of the rest of the split. Row indexes are relative to that range. */
  public long getStart() {
    return message.getStart();
  }

  public long getLength() {
    return message.getEnd() - message.getStart();
  }

  /** If true, row indexes and counts include only the rows that pass the request's filters. */
  public boolean isFragment() {
    return message.getIsFragment();
  }

  /** Returns the number of leading rows that were already returned or filtered out. */
  public long getReturnedRowCount() {
    return message.getReturnedRowCount();
  }

  /** Returns a new array with the indexes of the current page's rows, in order. */
  public long[] getPageRowIndexes() {
    return message.getPageRowIndexesList().stream().mapToLong(Long::longValue).toArray();
  }
}
