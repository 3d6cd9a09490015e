package io.nearside.trino.expression;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.trino.plugin.base.expression.ConnectorExpressions.extractVariables;
import static io.trino.spi.type.TypeUtils.readNativeValue;

import io.nearside.trino.scan.codec.ColumnLayout;
import io.trino.spi.block.Block;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.Variable;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Inspects Trino's expressions. */
final class Expressions {
  private static final Set<String> LOGICAL_OPERATORS = Set.of("$and", "$or", "$not", "$is_null");

  private static final Set<String> COMPARISONS =
      Set.of(
          "$equal",
          "$not_equal",
          "$less_than",
          "$less_than_or_equal",
          "$greater_than",
          "$greater_than_or_equal",
          "$identical",
          "$between",
          "$in");

  private Expressions() {}

  /** Returns the name of a built-in function that {@code node} calls, or else an empty string. */
  static String getFunctionName(ConnectorExpression node) {
    return node instanceof Call call && call.getFunctionName().getCatalogSchema().isEmpty()
        ? call.getFunctionName().getName()
        : "";
  }

  /** Returns the names in the order of their first occurrence. */
  static Set<String> getVariableNames(ConnectorExpression expression) {
    return extractVariables(expression).stream().map(Variable::getName).collect(toImmutableSet());
  }

  /** Returns {@code expression} and its descendants, in preorder. */
  static Stream<ConnectorExpression> streamNodes(ConnectorExpression expression) {
    return Stream.concat(
        Stream.of(expression), expression.getChildren().stream().flatMap(Expressions::streamNodes));
  }

  static String toString(int[] codePoints) {
    return new String(codePoints, 0, codePoints.length);
  }

  /** Returns the elements of the constant {@code array}. */
  static List<Constant> getElements(ArrayType type, Block array) {
    Type elementType = type.getElementType();
    return IntStream.range(0, array.getPositionCount())
        .mapToObj(index -> new Constant(readNativeValue(elementType, array, index), elementType))
        .toList();
  }

  /**
   * Returns whether {@code conjunct} only compares one scalar column with constants. It cannot
   * raise an error, and the scan receives it as a domain of the table handle.
   */
  static boolean isDomain(ConnectorExpression conjunct) {
    return streamNodes(conjunct).allMatch(Expressions::isDomainNode)
        && getVariableNames(conjunct).size() <= 1;
  }

  /** Returns false only if Trino cannot raise an error in {@code expression}. */
  static boolean mayFail(ConnectorExpression expression) {
    return !streamNodes(expression).allMatch(Expressions::isInfallibleNode);
  }

  private static boolean isDomainNode(ConnectorExpression node) {
    String name = getFunctionName(node);
    return LOGICAL_OPERATORS.contains(name)
        || COMPARISONS.contains(name)
        || name.equals("$array")
        || ((node instanceof Variable || node instanceof Constant) && hasScalarType(node));
  }

  private static boolean isInfallibleNode(ConnectorExpression node) {
    if (!(node instanceof Call call)) {
      return node instanceof Variable
          || node instanceof Constant
          || node instanceof FieldDereference;
    }
    List<ConnectorExpression> arguments = call.getArguments();
    String name = getFunctionName(call);
    return switch (name) {
      case "$array", "$coalesce" -> true;
      case "cardinality" -> arguments.getFirst().getType() instanceof ArrayType;
      case "length", "lower", "upper", "starts_with" -> hasVarcharType(arguments.getFirst());
      case "$cast" -> hasVarcharType(call) && hasVarcharType(arguments.getFirst());
      // A pattern can be invalid only if it has an escape character.
      case "$like" -> arguments.size() == 2;
      // A comparison of arrays or rows fails if they contain a null.
      default ->
          LOGICAL_OPERATORS.contains(name)
              || (COMPARISONS.contains(name) && hasScalarType(arguments.getFirst()));
    };
  }

  private static boolean hasScalarType(ConnectorExpression node) {
    return ColumnLayout.getChildTypes(node.getType()).isEmpty();
  }

  private static boolean hasVarcharType(ConnectorExpression node) {
    return node.getType() instanceof VarcharType;
  }
}
