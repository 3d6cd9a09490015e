package io.nearside.bridge.scan;

import org.jspecify.annotations.Nullable;

/** Evaluates conjuncts whose only input is a string column, with the engine's own functions. */
public interface ConjunctEvaluator {
  enum Outcome {
    /** The evaluation failed or gave no result. */
    UNDECIDED,
    TRUE,
    FALSE,
    NULL
  }

  /**
   * Evaluates a conjunct for one value of its input. It must not call the scan.
   *
   * @param conjunctIndex an index into the conjuncts of the {@link ScanRequest}
   */
  Outcome evaluateConjunct(int conjunctIndex, byte @Nullable [] value);
}
