package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import java.util.List;

/** The footer's description of one Parquet row group or ORC stripe, for the columns of a scan. */
public final class RowGroupLayout {
  private final long offset;
  private final long rowCount;
  private final List<Column> columns;

  /**
   * Describes one row group.
   *
   * @param offset the file offset by which the engine assigns the row group to a split
   * @param columns one for each column of the {@link ScanRequest}
   */
  public RowGroupLayout(long offset, long rowCount, List<Column> columns) {
    this.offset = offset;
    this.rowCount = rowCount;
    this.columns = columns;
  }

  Protocol.RowGroup toMessage() {
    Protocol.RowGroup.Builder message =
        Protocol.RowGroup.newBuilder().setOffset(offset).setRowCount(rowCount);
    long maxBlockBytes = 0;
    for (Column column : columns) {
      maxBlockBytes = Math.max(maxBlockBytes, column.maxBlockBytes);
      message.addColumns(
          Protocol.RowGroup.Column.newBuilder()
              .setFileBytes(column.fileBytes)
              .setHasPageIndex(column.hasPageIndex)
              .setHasValueIndex(column.hasValueIndex));
    }
    return message.setMaxBlockBytes(maxBlockBytes).build();
  }

  /** One column of the row group, or one part of a nested column. */
  public static final class Column {
    /** A column that has no bytes in the file. */
    public static final Column EMPTY = new Column(0, 0, false, false);

    private final long fileBytes;
    private final long maxBlockBytes;
    private final boolean hasPageIndex;
    private final boolean hasValueIndex;

    /**
     * Describes one column.
     *
     * @param maxBlockBytes an upper bound on the heap that one decoded block takes
     * @param hasPageIndex whether the reader can skip the pages that a predicate excludes
     * @param hasValueIndex whether a dictionary or a Bloom filter can prune the row group
     */
    public Column(long fileBytes, long maxBlockBytes, boolean hasPageIndex, boolean hasValueIndex) {
      this.fileBytes = fileBytes;
      this.maxBlockBytes = maxBlockBytes;
      this.hasPageIndex = hasPageIndex;
      this.hasValueIndex = hasValueIndex;
    }

    /** Returns the nested column that consists of this part and {@code other}. */
    public Column combineWith(Column other) {
      long blockBytes = maxBlockBytes + other.maxBlockBytes;
      return new Column(
          fileBytes + other.fileBytes,
          blockBytes < 0 ? Long.MAX_VALUE : blockBytes,
          hasPageIndex || other.hasPageIndex,
          hasValueIndex || other.hasValueIndex);
    }

    /**
     * Returns a description that is safe for any part of this column: it has no file bytes, and the
     * whole column's bound on the block size.
     */
    public Column toUnknownPart() {
      return new Column(0, maxBlockBytes, hasPageIndex, hasValueIndex);
    }
  }
}
