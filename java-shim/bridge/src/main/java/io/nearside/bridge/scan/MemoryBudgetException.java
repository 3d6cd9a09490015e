package io.nearside.bridge.scan;

/**
 * The node's native memory budget cannot cover a buffer. It indicates memory pressure, not a bug.
 */
public final class MemoryBudgetException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The native library calls this constructor. */
  public MemoryBudgetException(String message) {
    super(message);
  }
}
