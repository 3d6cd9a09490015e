package io.nearside.trino.internals;

import io.nearside.trino.internals.InternalMember.StackFrameMethod;
import java.util.List;

/** Inspects the stack of Trino's planner. */
public final class PlannerInternals {
  private static final StackFrameMethod VISIT_SAMPLE =
      new StackFrameMethod("io.trino.sql.planner.SplitSourceFactory$Visitor", "visitSample");

  static final List<InternalMember> MEMBERS = List.of(VISIT_SAMPLE);

  private PlannerInternals() {}

  /**
   * Returns whether the current thread is creating the split sources for the input of a {@code
   * TABLESAMPLE SYSTEM}.
   *
   * <p>{@code ConnectorMetadata.applySample} cannot detect this. The engine omits that call if
   * pushdown is disabled, or if a filter or a projection lies between the sample and the scan, as
   * with views and row filters.
   */
  public static boolean isPlanningSample() {
    return VISIT_SAMPLE.isOnCurrentStack();
  }
}
