package io.nearside.bridge.scan;

import io.nearside.bridge.file.CachedFile;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The native methods of a split scan. The classes that call them document their behavior. */
final class NativeScan {
  private NativeScan() {}

  /** Takes a {@code ScanRequest}. Returns a handle, or zero if the engine must read the split. */
  static native long openScan(long catalog, long file, byte[] request) throws IOException;

  /** Returns a {@code ScanStep}. */
  static native byte[] nextStep(long scan, CachedFile callbacks);

  /** Takes a {@code ScanUpdate}. */
  static native void updateScan(long scan, CachedFile callbacks, byte[] update);

  /** Returns a {@code ResumePosition}. */
  static native byte[] abortServing(long scan, boolean isInternalError);

  static native void recordPage(long scan, int rowCount, long[] columnBytes, long otherBytes);

  static native long getPhysicalInputBytes(long scan);

  static native int advancePage(long scan, @Nullable EvaluatorCallback evaluator);

  /** Returns a {@code ScanReport}. */
  static native byte[] getScanReport(long scan);

  static native void selectPageRows(long scan, int[] positions, int offset, int count);

  static native int getScannedRowCount(long scan);

  /** Takes the number of a {@code LeafArray}, which determines the type of the returned array. */
  static native @Nullable Object decodeArray(long scan, int column, int leaf, int leafArray);

  static native long chooseDictionary(long scan, int column, int leaf);

  /**
   * Stores the {@code byte[]} of the strings in {@code arrays[0]} and the {@code int[]} of their
   * offsets in {@code arrays[1]}. Returns true if the last string stands for null.
   *
   * @param isDictionary whether to decode the leaf's dictionary instead of its rows
   */
  static native boolean decodeStrings(
      long scan, int column, int leaf, boolean isDictionary, Object[] arrays);

  static native void putLongs(
      long scan, int column, int leaf, long[] values, int offset, int count);

  static native void putInts(long scan, int column, int leaf, int[] values, int offset, int count);

  static native void putValidity(long scan, int column, int leaf, long[] bitmap);

  static native void putStrings(
      long scan,
      int column,
      int leaf,
      byte[] bytes,
      int baseOffset,
      int[] offsets,
      int firstIndex,
      int count,
      boolean isDictionary);

  static native int[] selectRows(long scan, int rowCount);

  static native int[] selectFragmentRows(long scan, int rowCount);

  /** Takes the number of a {@code FillKind}. */
  static native boolean appendToFill(long scan, int fillKind, int rowCount);
}
