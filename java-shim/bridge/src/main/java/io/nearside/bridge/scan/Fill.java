package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.List;

/**
 * Caches decoded pages. For each page, write every leaf of the fill's columns to its {@link
 * ColumnInput}, and then call {@link #appendRows}.
 */
public final class Fill {
  public enum Kind {
    /** Caches every row of one step. */
    COLUMNS,
    /** Caches the rows that {@link SplitScan#selectRows} returns, from every step of the split. */
    FRAGMENT
  }

  /** The reason for which the engine aborts a fill. */
  public enum AbortReason {
    /** Reading for the fill failed or needed too much heap. */
    FAILED,
    /** The fill needs a block that the engine did not request and that it may not load itself. */
    BLOCK_NOT_LOADED
  }

  private final SplitScan scan;
  private final Protocol.FillKind kind;
  private final List<Integer> columnIndexes;

  Fill(SplitScan scan, Protocol.ScanStep.Fill message) {
    this.scan = scan;
    kind = message.getKind();
    columnIndexes = new ArrayList<>(message.getColumnIndexesList());
  }

  public Kind getKind() {
    return kind == Protocol.FillKind.FILL_KIND_COLUMNS ? Kind.COLUMNS : Kind.FRAGMENT;
  }

  /** Returns the indexes of the fill's columns in the {@link ScanRequest}. */
  public List<Integer> getColumnIndexes() {
    return columnIndexes;
  }

  /** Returns false if the fill has exceeded its limits and has ended. */
  public boolean appendRows(int rowCount) {
    return scan.appendToFill(kind, rowCount);
  }

  public void abort(AbortReason reason) {
    scan.sendUpdate(
        Protocol.ScanUpdate.newBuilder()
            .setAbortFill(
                Protocol.ScanUpdate.AbortFill.newBuilder()
                    .setKind(kind)
                    .setReason(
                        Protocol.ScanUpdate.AbortFill.Reason.valueOf("REASON_" + reason.name()))));
  }
}
