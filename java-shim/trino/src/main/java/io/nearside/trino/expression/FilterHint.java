package io.nearside.trino.expression;

import static io.nearside.trino.expression.Expressions.getFunctionName;
import static io.nearside.trino.expression.Expressions.getVariableNames;
import static io.trino.plugin.base.expression.ConnectorExpressions.extractConjuncts;

import io.airlift.log.Logger;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.expression.ConnectorExpression;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * The part of a scan's filter that workers may apply.
 *
 * @param conjuncts in the order in which Trino evaluates them. No conjunct that precedes one of
 *     them in the constraint is omitted, unless it cannot raise an error.
 * @param hasOpaqueTail whether further conjuncts follow, in which Trino may raise an error
 * @param columnIdsByVariable the column of each variable of {@code conjuncts}
 */
public record FilterHint(
    List<ConnectorExpression> conjuncts,
    boolean hasOpaqueTail,
    Map<String, String> columnIdsByVariable) {
  /** The limit on the total size of the encoded conjuncts, which each split carries. */
  static final int MAX_BYTES = 16 << 10;

  /** An opaque call for the whole filter. Its arguments include each variable of the filter. */
  private static final String ENGINE_EXPRESSION = "$engine_expression";

  private static final Logger log = Logger.get(FilterHint.class);

  /**
   * Returns the encoded hint for a scan, or empty if no part of its filter qualifies.
   *
   * @param columnIds returns a string that identifies a column among those of its table
   */
  public static Optional<byte[]> encodeConstraint(
      Constraint constraint, Function<ColumnHandle, String> columnIds) {
    List<ConnectorExpression> conjuncts =
        extractConjuncts(constraint.getExpression()).stream()
            .filter(conjunct -> !getFunctionName(conjunct).equals(ENGINE_EXPRESSION))
            .toList();
    if (conjuncts.stream().allMatch(Expressions::isDomain)
        || hasHiddenConjunct(constraint, conjuncts)) {
      return Optional.empty();
    }
    try {
      return encodeConjuncts(conjuncts, new HintEncoder(constraint.getAssignments(), columnIds));
    } catch (RuntimeException e) {
      log.debug(e, "Cannot encode a filter of %s conjuncts; leaving it to Trino", conjuncts.size());
      return Optional.empty();
    }
  }

  /**
   * The planner omits each conjunct that it cannot translate, such as a {@code CASE}, and Trino may
   * raise an error in it. It is detectable only if it reads a column that {@code conjuncts} do not.
   */
  private static boolean hasHiddenConjunct(
      Constraint constraint, List<ConnectorExpression> conjuncts) {
    Set<String> visibleVariables = new HashSet<>();
    conjuncts.forEach(conjunct -> visibleVariables.addAll(getVariableNames(conjunct)));
    return !visibleVariables.containsAll(getVariableNames(constraint.getExpression()));
  }

  private static Optional<byte[]> encodeConjuncts(
      List<ConnectorExpression> conjuncts, HintEncoder encoder) {
    List<byte[]> encodedConjuncts = new ArrayList<>();
    int remainingBytes = MAX_BYTES;
    for (ConnectorExpression conjunct : conjuncts) {
      if (Expressions.isDomain(conjunct)) {
        continue;
      }
      Optional<byte[]> encoded = encoder.encodeConjunct(conjunct, remainingBytes);
      if (encoded.isPresent()) {
        encodedConjuncts.add(encoded.get());
        remainingBytes -= encoded.get().length;
      } else if (Expressions.mayFail(conjunct)) {
        return HintEncoder.joinConjuncts(encodedConjuncts, /* hasOpaqueTail= */ true);
      }
    }
    return HintEncoder.joinConjuncts(encodedConjuncts, /* hasOpaqueTail= */ false);
  }
}
