package io.nearside.trino.expression;

import static io.airlift.slice.Slices.utf8Slice;
import static java.util.Objects.requireNonNull;

import io.airlift.slice.DynamicSliceOutput;
import io.airlift.slice.Slice;
import io.airlift.slice.SliceOutput;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.Variable;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Writes a {@link FilterHint} for {@link HintDecoder}: a byte for {@link FilterHint#hasOpaqueTail},
 * and then the nodes of each conjunct in preorder. A node is its type, a {@link HintTag} and the
 * fields for that tag.
 *
 * <p>Trino's JSON form of an expression is several times larger, and the engine would parse it
 * again for each split.
 */
record HintEncoder(
    Map<String, ColumnHandle> columnsByVariable, Function<ColumnHandle, String> columnIds) {
  /** The native library's limit on the nesting of an expression. */
  static final int MAX_DEPTH = 32;

  private static final int INITIAL_BUFFER_BYTES = 256;

  /** Returns empty if {@code encodedConjuncts} is empty. */
  static Optional<byte[]> joinConjuncts(List<byte[]> encodedConjuncts, boolean hasOpaqueTail) {
    if (encodedConjuncts.isEmpty()) {
      return Optional.empty();
    }
    SliceOutput output = new DynamicSliceOutput(INITIAL_BUFFER_BYTES);
    output.writeBoolean(hasOpaqueTail);
    encodedConjuncts.forEach(output::writeBytes);
    return Optional.of(output.slice().getBytes());
  }

  /**
   * Returns empty if {@code conjunct} exceeds {@code maxBytes} or {@link #MAX_DEPTH}, or has a
   * lambda, a catalog's function or a constant of an unsupported type.
   */
  Optional<byte[]> encodeConjunct(ConnectorExpression conjunct, int maxBytes) {
    SliceOutput output = new DynamicSliceOutput(INITIAL_BUFFER_BYTES);
    return tryWriteNode(output, conjunct, MAX_DEPTH) && output.size() <= maxBytes
        ? Optional.of(output.slice().getBytes())
        : Optional.empty();
  }

  private boolean tryWriteNode(SliceOutput output, ConnectorExpression node, int remainingDepth) {
    if (remainingDepth == 0 || output.size() > FilterHint.MAX_BYTES) {
      return false;
    }
    writeString(output, node.getType().getTypeId().getId());
    List<? extends ConnectorExpression> children = node.getChildren();
    switch (node) {
      case Variable variable -> {
        writeTag(output, HintTag.VARIABLE);
        writeString(output, variable.getName());
        writeString(
            output, columnIds.apply(requireNonNull(columnsByVariable.get(variable.getName()))));
      }
      case Call call when call.getFunctionName().getCatalogSchema().isEmpty() -> {
        writeTag(output, HintTag.CALL).appendInt(children.size());
        writeString(output, call.getFunctionName().getName());
      }
      case FieldDereference field -> writeTag(output, HintTag.FIELD).appendInt(field.getField());
      case Constant constant
          when constant.getType() instanceof ArrayType type
              && constant.getValue() instanceof Block array -> {
        writeTag(output, HintTag.ARRAY).appendInt(array.getPositionCount());
        children = Expressions.getElements(type, array);
      }
      case Constant constant -> {
        return tryWriteScalar(output, constant);
      }
      default -> {
        return false;
      }
    }
    return children.stream().allMatch(child -> tryWriteNode(output, child, remainingDepth - 1));
  }

  private static boolean tryWriteScalar(SliceOutput output, Constant constant) {
    switch (constant.getValue()) {
      case null -> writeTag(output, HintTag.NULL);
      case Boolean value -> writeTag(output, HintTag.BOOLEAN).writeBoolean(value);
      case Long value -> writeTag(output, HintTag.LONG).appendLong(value);
      case Double value ->
          writeTag(output, HintTag.DOUBLE).appendLong(Double.doubleToRawLongBits(value));
      case Slice value -> writeSlice(writeTag(output, HintTag.SLICE), value);
      case int[] codePoints ->
          writeString(writeTag(output, HintTag.CODE_POINTS), Expressions.toString(codePoints));
      case Int128 value ->
          writeTag(output, HintTag.INT128).appendLong(value.getHigh()).appendLong(value.getLow());
      case LongTimestamp value ->
          writeTag(output, HintTag.LONG_TIMESTAMP)
              .appendLong(value.getEpochMicros())
              .appendInt(value.getPicosOfMicro());
      case LongTimestampWithTimeZone value ->
          writeTag(output, HintTag.LONG_TIMESTAMP_WITH_TIME_ZONE)
              .appendLong(value.getEpochMillis())
              .appendInt(value.getPicosOfMilli())
              .appendShort(value.getTimeZoneKey());
      default -> {
        return false;
      }
    }
    return true;
  }

  private static SliceOutput writeTag(SliceOutput output, HintTag tag) {
    return output.appendByte(tag.toByte());
  }

  private static void writeString(SliceOutput output, String value) {
    writeSlice(output, utf8Slice(value));
  }

  private static void writeSlice(SliceOutput output, Slice value) {
    output.appendInt(value.length()).writeBytes(value);
  }
}
