package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;

/** One flat sequence of values. A shim stores each column as one or more leaves. */
public final class Leaf {
  /** The parent index of a leaf that has one value for each row of the table. */
  public static final int NO_PARENT = -1;

  public enum Kind {
    INTEGER,
    /** The bits of a float, sign-extended. */
    REAL,
    /** The bits of a double. */
    DOUBLE,
    BYTES,
    /** The number of elements in each row. */
    LIST
  }

  final Protocol.ScanRequest.Leaf message;

  /** {@code parentIndex} is the index, in the same column, of the list that contains the values. */
  public Leaf(Kind kind, int parentIndex) {
    Protocol.ScanRequest.Leaf.Builder leaf =
        Protocol.ScanRequest.Leaf.newBuilder()
            .setKind(Protocol.ScanRequest.Leaf.Kind.valueOf("KIND_" + kind.name()));
    if (parentIndex != NO_PARENT) {
      leaf.setParentIndex(parentIndex);
    }
    message = leaf.build();
  }
}
