package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;

/** How a scan has evaluated one {@link Conjunct}. */
public final class ConjunctReport {
  private final Protocol.ScanReport.ConjunctReport message;

  ConjunctReport(Protocol.ScanReport.ConjunctReport message) {
    this.message = message;
  }

  /** Returns the number of rows to which the conjunct was applied, by any method. */
  public long getInputRowCount() {
    return message.getInputRowCount();
  }

  /** Returns the number of input rows that the conjunct did not reject. */
  public long getOutputRowCount() {
    return message.getOutputRowCount();
  }

  /** Returns the number of input rows that native kernels evaluated. */
  public long getNativeRowCount() {
    return message.getNativeRowCount();
  }

  /** Returns the number of input rows that the {@link ConjunctEvaluator} decided. */
  public long getEvaluatorRowCount() {
    return message.getEvaluatorRowCount();
  }

  /** Returns the number of input rows that the condition cache decided. */
  public long getCachedRowCount() {
    return message.getCachedRowCount();
  }
}
