package io.nearside.bridge.stats;

import java.io.IOException;

/** The native methods that report a catalog's state. */
final class NativeStats {
  private NativeStats() {}

  /** Returns {@code Counters}. */
  static native byte[] getStatistics(long catalog) throws IOException;

  /** Takes a {@code SystemTableRequest} and returns {@code SystemTableRows}. */
  static native byte[] readSystemTable(long catalog, byte[] request) throws IOException;
}
