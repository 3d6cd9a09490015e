package io.nearside.bridge.scan;

/**
 * Copies one column of a page to native memory, for a fill or for {@link SplitScan#selectRows}.
 *
 * <p>The values, the validity and the strings of a leaf each remain until they are written again,
 * or until a step begins that continues no fill of the previous step. Every method may throw {@link
 * MemoryBudgetException}.
 */
public final class ColumnInput {
  private final long scanHandle;
  private final int columnIndex;

  ColumnInput(long scanHandle, int columnIndex) {
    this.scanHandle = scanHandle;
    this.columnIndex = columnIndex;
  }

  /**
   * Writes one value for each row: its number, the length of its list, or the index of its string.
   */
  public void putValues(int leafIndex, long[] values, int offset, int count) {
    NativeScan.putLongs(scanHandle, columnIndex, leafIndex, values, offset, count);
  }

  public void putValues(int leafIndex, int[] values, int offset, int count) {
    NativeScan.putInts(scanHandle, columnIndex, leafIndex, values, offset, count);
  }

  /**
   * Writes a bitmap with a set bit for each non-null row or string. It is empty if none is null.
   */
  public void putValidity(int leafIndex, long[] bitmap) {
    NativeScan.putValidity(scanHandle, columnIndex, leafIndex, bitmap);
  }

  /**
   * Writes {@code count} strings. String {@code n} starts at {@code baseOffset + offsets[firstIndex
   * + n]} in {@code bytes}, and ends where the next one starts.
   *
   * @param isDictionary whether the strings are the reader's dictionary. A number leaf can have one
   *     too, in which each value is a little-endian {@code int}.
   */
  public void putStrings(
      int leafIndex,
      byte[] bytes,
      int baseOffset,
      int[] offsets,
      int firstIndex,
      int count,
      boolean isDictionary) {
    NativeScan.putStrings(
        scanHandle,
        columnIndex,
        leafIndex,
        bytes,
        baseOffset,
        offsets,
        firstIndex,
        count,
        isDictionary);
  }
}
