package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import io.nearside.bridge.protocol.Protocol.Expression.Constant;
import io.nearside.shaded.protobuf.ByteString;
import java.util.List;

/** An expression of the engine. The native library decides whether it can evaluate it. */
public final class Expression {
  final Protocol.Expression message;

  private Expression(SqlType type, Protocol.Expression.Builder node) {
    message = node.setType(type.message).build();
  }

  /** {@code inputIndex} is an index into the column indexes of the {@link Conjunct}. */
  public static Expression ofInput(SqlType type, int inputIndex) {
    return new Expression(type, Protocol.Expression.newBuilder().setInputIndex(inputIndex));
  }

  /** {@code functionName} names a built-in function or operator. */
  public static Expression ofCall(SqlType type, String functionName, List<Expression> arguments) {
    Protocol.Expression.Call.Builder call =
        Protocol.Expression.Call.newBuilder().setFunctionName(functionName);
    arguments.forEach(argument -> call.addArguments(argument.message));
    return new Expression(type, Protocol.Expression.newBuilder().setCall(call));
  }

  public static Expression ofNull(SqlType type) {
    return ofConstant(type, Constant.newBuilder());
  }

  public static Expression ofBoolean(SqlType type, boolean value) {
    return ofConstant(type, Constant.newBuilder().setBooleanValue(value));
  }

  public static Expression ofLong(SqlType type, long value) {
    return ofConstant(type, Constant.newBuilder().setLongValue(value));
  }

  public static Expression ofDouble(SqlType type, double value) {
    return ofConstant(type, Constant.newBuilder().setDoubleValue(value));
  }

  public static Expression ofBytes(SqlType type, byte[] value) {
    return ofConstant(type, Constant.newBuilder().setBytesValue(ByteString.copyFrom(value)));
  }

  /** Takes the values of the two leaves of a high-precision timestamp. */
  public static Expression ofFixed12(SqlType type, long first, int second) {
    return ofConstant(
        type,
        Constant.newBuilder()
            .setFixed12Value(
                Protocol.Expression.Fixed12.newBuilder().setFirst(first).setSecond(second)));
  }

  /** Creates a constant that is only hashed. Different values must have different encodings. */
  public static Expression ofOpaqueValue(SqlType type, byte[] encoding) {
    return ofConstant(type, Constant.newBuilder().setOpaqueValue(ByteString.copyFrom(encoding)));
  }

  private static Expression ofConstant(SqlType type, Constant.Builder constant) {
    return new Expression(type, Protocol.Expression.newBuilder().setConstant(constant));
  }
}
