package io.nearside.bridge.split;

import java.util.OptionalLong;

/** What the coordinator knows about one split. */
public final class SplitDescription {
  final String uri;
  final long start;
  final long length;
  final String partition;
  boolean isColumnar = true;
  boolean isMovable = true;
  OptionalLong fileModifiedMillis = OptionalLong.empty();

  /**
   * Describes a movable split of a columnar file.
   *
   * @param partition empty for an unpartitioned table
   */
  public SplitDescription(String uri, long start, long length, String partition) {
    this.uri = uri;
    this.start = start;
    this.length = length;
    this.partition = partition;
  }

  /** If false, the whole split is read regardless of the scan's columns. */
  public SplitDescription setColumnar(boolean isColumnar) {
    this.isColumnar = isColumnar;
    return this;
  }

  /** If false, the split keeps the addresses that the connector gave it. */
  public SplitDescription setMovable(boolean isMovable) {
    this.isMovable = isMovable;
    return this;
  }

  /** Sets the file's modification time, which only {@link SplitAssignment#hasMinFileAge} needs. */
  public SplitDescription setFileModifiedMillis(long modifiedMillis) {
    fileModifiedMillis = OptionalLong.of(modifiedMillis);
    return this;
  }
}
