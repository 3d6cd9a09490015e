package io.nearside.bridge.scan;

import static java.util.Objects.requireNonNull;

import io.nearside.bridge.protocol.Protocol;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One column of the current page of a scan. Each {@code decode} method returns new arrays, and may
 * throw {@link MemoryBudgetException}.
 */
public final class ServedColumn {
  private final long scanHandle;
  private final int columnIndex;

  ServedColumn(long scanHandle, int columnIndex) {
    this.scanHandle = scanHandle;
    this.columnIndex = columnIndex;
  }

  /** Returns one value for each row. It may return a single value if all are equal and non-null. */
  public long[] decodeLongs(int leafIndex) {
    return (long[])
        requireNonNull(decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_LONGS_VALUE));
  }

  /** Like {@link #decodeLongs}, with each value narrowed. */
  public int[] decodeInts(int leafIndex) {
    return (int[]) requireNonNull(decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_INTS_VALUE));
  }

  /** Like {@link #decodeLongs}, with each value narrowed. */
  public short[] decodeShorts(int leafIndex) {
    return (short[])
        requireNonNull(decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_SHORTS_VALUE));
  }

  /** Like {@link #decodeLongs}, with each value narrowed. */
  public byte[] decodeBytes(int leafIndex) {
    return (byte[])
        requireNonNull(decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_BYTES_VALUE));
  }

  /** Returns a bitmap with a set bit for each non-null row, or empty if no row is null. */
  public Optional<long[]> decodeValidity(int leafIndex) {
    return Optional.ofNullable(
        (long[]) decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_VALIDITY_VALUE));
  }

  /** Returns zero, followed by the end offset of each row's elements. */
  public int[] decodeListOffsets(int leafIndex) {
    return (int[])
        requireNonNull(decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_LIST_OFFSETS_VALUE));
  }

  /**
   * Returns the version of the dictionary that {@link #decodeDictionary} would return, or zero if
   * this page should be decoded without a dictionary.
   */
  public long chooseDictionary(int leafIndex) {
    return NativeScan.chooseDictionary(scanHandle, columnIndex, leafIndex);
  }

  /**
   * Like {@link #decodeInts}, for indexes into the chosen dictionary. Returns empty if the
   * dictionary lacks a value of this page.
   */
  public Optional<int[]> decodeCodes(int leafIndex) {
    return Optional.ofNullable(
        (int[]) decodeArray(leafIndex, Protocol.LeafArray.LEAF_ARRAY_DICTIONARY_CODES_VALUE));
  }

  /**
   * Returns the chosen dictionary. For a number leaf, each entry is a little-endian {@code int}.
   */
  public DecodedStrings decodeDictionary(int leafIndex) {
    return decodeStringArrays(leafIndex, true);
  }

  /** Returns one string for each row. The string of a null row is empty. */
  public DecodedStrings decodeStrings(int leafIndex) {
    return decodeStringArrays(leafIndex, false);
  }

  private @Nullable Object decodeArray(int leafIndex, int leafArray) {
    return NativeScan.decodeArray(scanHandle, columnIndex, leafIndex, leafArray);
  }

  private DecodedStrings decodeStringArrays(int leafIndex, boolean isDictionary) {
    Object[] arrays = new Object[2];
    boolean endsWithNull =
        NativeScan.decodeStrings(scanHandle, columnIndex, leafIndex, isDictionary, arrays);
    return new DecodedStrings((byte[]) arrays[0], (int[]) arrays[1], endsWithNull);
  }
}
