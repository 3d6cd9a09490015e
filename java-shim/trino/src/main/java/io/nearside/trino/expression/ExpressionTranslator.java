package io.nearside.trino.expression;

import static io.trino.spi.type.DateTimeEncoding.packDateTimeWithZone;
import static io.trino.spi.type.IntegerType.INTEGER;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.airlift.slice.Slice;
import io.nearside.bridge.scan.Expression;
import io.nearside.bridge.scan.SqlType;
import io.nearside.trino.scan.codec.ColumnLayout;
import io.trino.spi.block.Block;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.Variable;
import io.trino.spi.predicate.NullableValue;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Translates a conjunct of a {@link FilterHint} for the native library. */
final class ExpressionTranslator {
  private final List<String> inputVariables;
  private final Map<String, NullableValue> constantsByVariable;
  private final Map<Type, SqlType> translatedTypes = new HashMap<>();

  /** Each variable must be in {@code inputVariables} or in {@code constantsByVariable}. */
  ExpressionTranslator(
      List<String> inputVariables, Map<String, NullableValue> constantsByVariable) {
    this.inputVariables = inputVariables;
    this.constantsByVariable = constantsByVariable;
  }

  Expression translateNode(ConnectorExpression node) {
    SqlType type =
        translatedTypes.computeIfAbsent(node.getType(), ExpressionTranslator::translateType);
    return switch (node) {
      case Variable variable -> {
        NullableValue value = constantsByVariable.get(variable.getName());
        yield value == null
            ? Expression.ofInput(type, inputVariables.indexOf(variable.getName()))
            : translateConstant(type, new Constant(value.getValue(), node.getType()));
      }
      case Constant constant -> translateConstant(type, constant);
      case Call call -> translateCall(type, call.getFunctionName().getName(), call.getArguments());
      case FieldDereference field ->
          translateCall(
              type,
              "$field",
              List.of(field.getTarget(), new Constant((long) field.getField(), INTEGER)));
      default -> throw new IllegalArgumentException("Unsupported node: " + node.getClass());
    };
  }

  private Expression translateCall(
      SqlType type, String functionName, List<? extends ConnectorExpression> arguments) {
    return Expression.ofCall(
        type, functionName, arguments.stream().map(this::translateNode).toList());
  }

  private Expression translateConstant(SqlType type, Constant constant) {
    return switch (constant.getValue()) {
      case null -> Expression.ofNull(type);
      case Boolean value -> Expression.ofBoolean(type, value);
      case Long value -> Expression.ofLong(type, value);
      case Double value -> Expression.ofDouble(type, value);
      case Slice value -> Expression.ofBytes(type, value.getBytes());
      case int[] codePoints ->
          Expression.ofBytes(type, Expressions.toString(codePoints).getBytes(UTF_8));
      case Int128 value -> Expression.ofOpaqueValue(type, value.toBigEndianBytes());
      case LongTimestamp value ->
          Expression.ofFixed12(type, value.getEpochMicros(), value.getPicosOfMicro());
      case LongTimestampWithTimeZone value ->
          Expression.ofFixed12(
              type,
              packDateTimeWithZone(value.getEpochMillis(), value.getTimeZoneKey()),
              value.getPicosOfMilli());
      case Block array when constant.getType() instanceof ArrayType arrayType ->
          translateCall(type, "$array", Expressions.getElements(arrayType, array));
      default ->
          throw new IllegalArgumentException("Unsupported constant of type " + constant.getType());
    };
  }

  private static SqlType translateType(Type type) {
    List<Type> childTypes = ColumnLayout.getChildTypes(type);
    if (!childTypes.isEmpty()) {
      return SqlType.ofNested(
          type.getBaseName(),
          childTypes.stream().map(ExpressionTranslator::translateType).toList());
    }
    int leafCount = ColumnLayout.of(type).map(layout -> layout.leaves().size()).orElse(0);
    List<Integer> parameters =
        switch (type) {
          case VarcharType varchar when !varchar.isUnbounded() ->
              List.of(varchar.getBoundedLength());
          case DecimalType decimal -> List.of(decimal.getPrecision(), decimal.getScale());
          case TimestampType timestamp -> List.of(timestamp.getPrecision());
          case TimestampWithTimeZoneType timestamp -> List.of(timestamp.getPrecision());
          default -> List.of();
        };
    // The id of any other type includes its parameters, as in char(3).
    String name =
        parameters.isEmpty() && !(type instanceof VarcharType)
            ? type.getTypeId().getId()
            : type.getBaseName();
    return SqlType.ofScalar(name, parameters, leafCount);
  }
}
