package io.nearside.bridge.scan;

/** The strings of one leaf or dictionary. The caller owns the arrays. */
public final class DecodedStrings {
  private final byte[] bytes;
  private final int[] offsets;
  private final boolean endsWithNull;

  DecodedStrings(byte[] bytes, int[] offsets, boolean endsWithNull) {
    this.bytes = bytes;
    this.offsets = offsets;
    this.endsWithNull = endsWithNull;
  }

  /** Returns the concatenated strings. */
  public byte[] getBytes() {
    return bytes;
  }

  /** Returns zero, followed by the end offset of each string. */
  public int[] getOffsets() {
    return offsets;
  }

  /** Returns true if this is a dictionary whose last entry is empty and stands for null. */
  public boolean endsWithNull() {
    return endsWithNull;
  }
}
