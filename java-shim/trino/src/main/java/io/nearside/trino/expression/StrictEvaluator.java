package io.nearside.trino.expression;

import static io.nearside.trino.expression.Expressions.getFunctionName;
import static io.nearside.trino.expression.Expressions.streamNodes;

import com.google.common.base.Suppliers;
import io.airlift.log.Logger;
import io.nearside.bridge.scan.ConjunctEvaluator.Outcome;
import io.trino.spi.connector.ConnectorExpressionEvaluator;
import io.trino.spi.connector.ConnectorExpressionEvaluator.EvaluationResult;
import io.trino.spi.connector.ConnectorExpressionEvaluator.Prepared;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.predicate.NullableValue;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Evaluates a predicate with Trino's evaluator, and gives no result if any part of it fails. This
 * class is thread-safe.
 *
 * <p>Trino's evaluator is an optimizer. It reduces {@code error AND false} to false, although a
 * scan's filter raises the error, so the operands that it may discard are evaluated separately. It
 * never evaluates a nondeterministic function.
 */
final class StrictEvaluator {
  private static final Logger log = Logger.get(StrictEvaluator.class);

  /** The operands that the evaluator may discard, and then the predicate. Empty if unsupported. */
  private final Supplier<List<Prepared>> preparedExpressions;

  StrictEvaluator(
      ConnectorExpressionEvaluator evaluator,
      ConnectorSession session,
      ConnectorExpression predicate) {
    preparedExpressions =
        Suppliers.memoize(() -> prepareExpressions(evaluator, session, predicate));
  }

  Outcome evaluatePredicate(Map<String, NullableValue> valuesByVariable) {
    EvaluationResult result = new EvaluationResult.NoResult();
    try {
      for (Prepared expression : preparedExpressions.get()) {
        result = expression.tryEvaluate(valuesByVariable);
        if (result instanceof EvaluationResult.NoResult) {
          break;
        }
      }
    } catch (RuntimeException _) {
      // Trino's filter raises the same exception if it reaches a row with these values.
      return Outcome.UNDECIDED;
    }
    return switch (result) {
      case EvaluationResult.Value(Boolean isTrue) -> isTrue ? Outcome.TRUE : Outcome.FALSE;
      case EvaluationResult.Value _ -> Outcome.NULL;
      case EvaluationResult.NoResult _ -> Outcome.UNDECIDED;
    };
  }

  private static List<Prepared> prepareExpressions(
      ConnectorExpressionEvaluator evaluator,
      ConnectorSession session,
      ConnectorExpression predicate) {
    Stream<ConnectorExpression> operands =
        streamNodes(predicate)
            .filter(StrictEvaluator::mayDiscardOperand)
            .<ConnectorExpression>flatMap(node -> node.getChildren().stream())
            // The list of an IN predicate cannot be evaluated alone, but its elements can.
            .filter(operand -> !getFunctionName(operand).equals("$array"))
            .filter(Expressions::mayFail);
    try {
      return Stream.concat(operands, Stream.of(predicate))
          .map(expression -> evaluator.prepare(session, expression))
          .toList();
    } catch (RuntimeException e) {
      log.debug(e, "Cannot prepare a predicate of query %s for evaluation", session.getQueryId());
      return List.of();
    }
  }

  private static boolean mayDiscardOperand(ConnectorExpression node) {
    return switch (getFunctionName(node)) {
      case "$and", "$or", "$is_null", "$identical", "$between", "$nullif", "$coalesce", "$array" ->
          true;
      default ->
          node.getChildren().stream().filter(child -> !(child instanceof Constant)).count() > 1;
    };
  }
}
