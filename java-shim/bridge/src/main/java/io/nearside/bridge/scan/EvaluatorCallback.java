package io.nearside.bridge.scan;

import static io.nearside.bridge.jni.NativeCalls.parseMessage;

import io.nearside.bridge.protocol.Protocol;

/** Answers the native library's evaluation requests with a {@link ConjunctEvaluator}. */
final class EvaluatorCallback {
  private final ConjunctEvaluator evaluator;

  EvaluatorCallback(ConjunctEvaluator evaluator) {
    this.evaluator = evaluator;
  }

  /**
   * Called through JNI with an {@code EvaluationRequest}. Returns the number of a {@code
   * ConjunctOutcome} for each value.
   */
  byte[] evaluate(byte[] serializedRequest) {
    Protocol.EvaluationRequest request =
        parseMessage(Protocol.EvaluationRequest.parser(), serializedRequest);
    int valueCount = request.getValuesCount();
    byte[] outcomes = new byte[valueCount + (request.getIncludesNull() ? 1 : 0)];
    for (int index = 0; index < outcomes.length; index++) {
      byte[] value = index < valueCount ? request.getValues(index).toByteArray() : null;
      outcomes[index] =
          (byte) toNumber(evaluator.evaluateConjunct(request.getConjunctIndex(), value));
    }
    return outcomes;
  }

  private static int toNumber(ConjunctEvaluator.Outcome outcome) {
    switch (outcome) {
      case TRUE:
        return Protocol.ConjunctOutcome.CONJUNCT_OUTCOME_TRUE_VALUE;
      case FALSE:
        return Protocol.ConjunctOutcome.CONJUNCT_OUTCOME_FALSE_VALUE;
      case NULL:
        return Protocol.ConjunctOutcome.CONJUNCT_OUTCOME_NULL_VALUE;
      default:
        return Protocol.ConjunctOutcome.CONJUNCT_OUTCOME_UNDECIDED_VALUE;
    }
  }
}
