package io.nearside.bridge.split;

import java.io.IOException;

/** The native methods of scans on the coordinator and of splits on a worker. */
final class NativeSplit {
  private NativeSplit() {}

  /** Takes an {@code UpdateWorkersRequest} and returns an {@code UpdateWorkersResponse}. */
  static native byte[] updateWorkers(long catalog, byte[] request) throws IOException;

  /** Takes a {@code BeginScanRequest} and returns a {@code BeginScanResponse}. */
  static native byte[] beginScan(long catalog, byte[] request) throws IOException;

  /** Takes an {@code AssignSplitsRequest} and returns an {@code AssignSplitsResponse}. */
  static native byte[] assignSplits(long scan, byte[] request) throws IOException;

  /** The handle {@code scan} may have been released. Does nothing if {@code catalog} has been. */
  static native void recordSchedulingDelay(long catalog, long scan, long ticket, long delayNanos);

  /** Takes an {@code OpenSplitRequest} and returns a handle. */
  static native long openSplit(long catalog, byte[] request) throws IOException;

  static native void recordCompletion(long split, long file, long splitBytes) throws IOException;
}
