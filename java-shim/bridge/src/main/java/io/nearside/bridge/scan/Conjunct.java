package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import java.util.List;

/** One conjunct of the engine's filter. This class is immutable. */
public final class Conjunct {
  /** Stands for conjuncts that cannot be described, and in which the engine may raise an error. */
  public static final Conjunct OPAQUE =
      new Conjunct(Protocol.Conjunct.newBuilder().setMayFail(true));

  final Protocol.Conjunct message;

  /**
   * Describes a conjunct whose inputs are not yet bound to columns.
   *
   * @param settings everything that the value depends on besides {@code expression} and its inputs;
   *     they are hashed into stored keys
   * @param mayFail whether the engine can raise an error when it evaluates the conjunct
   * @param hasEvaluator whether the scan's {@link ConjunctEvaluator} accepts the conjunct
   */
  public Conjunct(
      Expression expression, List<String> settings, boolean mayFail, boolean hasEvaluator) {
    this(
        Protocol.Conjunct.newBuilder()
            .setExpression(expression.message.toByteString())
            .addAllSettings(settings)
            .setMayFail(mayFail)
            .setHasEvaluator(hasEvaluator));
  }

  private Conjunct(Protocol.Conjunct.Builder message) {
    this.message = message.build();
  }

  /** {@code columnIndexes} has an index into the request's columns for each input. */
  public Conjunct withColumnIndexes(List<Integer> columnIndexes) {
    return new Conjunct(
        message.toBuilder().clearColumnIndexes().addAllColumnIndexes(columnIndexes));
  }
}
