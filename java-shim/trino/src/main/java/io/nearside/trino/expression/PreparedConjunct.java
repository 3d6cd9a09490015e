package io.nearside.trino.expression;

import static io.trino.plugin.base.expression.ConnectorExpressions.extractVariables;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import io.nearside.bridge.scan.Conjunct;
import io.nearside.bridge.scan.ConjunctEvaluator.Outcome;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.Variable;
import io.trino.spi.predicate.NullableValue;
import io.trino.spi.type.CharType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * One conjunct of a hint, with everything that the splits of a scan can share. This class is
 * thread-safe.
 */
final class PreparedConjunct {
  private static final int MAX_LABEL_LENGTH = 80;

  private final ConnectorExpression expression;
  private final List<Variable> variables;
  private final boolean mayFail;
  private final List<String> settings;
  private final String label;
  private final StrictEvaluator evaluator;

  /** The translation for a split in which no variable is constant. */
  private final Supplier<Conjunct> sharedTranslation;

  PreparedConjunct(ConnectorExpression expression, ExpressionSettings environment) {
    this.expression = expression;
    variables = extractVariables(expression).stream().distinct().toList();
    mayFail = Expressions.mayFail(expression);
    settings = environment.listSettings(expression);
    label = Ascii.truncate(formatNode(expression), MAX_LABEL_LENGTH, "...");
    evaluator = new StrictEvaluator(environment.evaluator(), environment.session(), expression);
    sharedTranslation = Suppliers.memoize(() -> createTranslation(variables, Map.of()));
  }

  /** Returns the variables in the order of their first occurrence. */
  List<Variable> getVariables() {
    return variables;
  }

  /** Returns the conjunct's text for metrics. It omits constants, which may be confidential. */
  String getLabel() {
    return label;
  }

  Outcome evaluate(Map<String, NullableValue> valuesByVariable) {
    return evaluator.evaluatePredicate(valuesByVariable);
  }

  /** {@code inputs} are the variables that are not in {@code constantsByVariable}, in order. */
  Conjunct translate(List<Variable> inputs, Map<String, NullableValue> constantsByVariable) {
    return constantsByVariable.isEmpty()
        ? sharedTranslation.get()
        : createTranslation(inputs, constantsByVariable);
  }

  private Conjunct createTranslation(
      List<Variable> inputs, Map<String, NullableValue> constantsByVariable) {
    ExpressionTranslator translator =
        new ExpressionTranslator(
            inputs.stream().map(Variable::getName).toList(), constantsByVariable);
    boolean hasEvaluator = inputs.size() == 1 && isString(inputs.getFirst().getType());
    return new Conjunct(translator.translateNode(expression), settings, mayFail, hasEvaluator);
  }

  private static boolean isString(Type type) {
    return type instanceof VarcharType || type instanceof CharType || type instanceof VarbinaryType;
  }

  private static String formatNode(ConnectorExpression node) {
    return switch (node) {
      case Variable variable -> variable.getName();
      case FieldDereference field -> formatNode(field.getTarget()) + "." + (field.getField() + 1);
      case Call call ->
          call.getArguments().stream()
              .map(PreparedConjunct::formatNode)
              .collect(joining(", ", call.getFunctionName().getName() + "(", ")"));
      default -> "?";
    };
  }
}
