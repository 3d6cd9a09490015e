package io.nearside.trino.expression;

import static io.trino.spi.type.TypeUtils.writeNativeValue;

import io.airlift.slice.Slice;
import io.airlift.slice.SliceInput;
import io.airlift.slice.Slices;
import io.trino.spi.block.Block;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.FunctionName;
import io.trino.spi.expression.Variable;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Reads what {@link HintEncoder} has written. */
final class HintDecoder {
  private final SliceInput input;
  private final Function<TypeId, Type> typeResolver;

  /** Resolving a type parses its name, which an {@code IN} list repeats for each value. */
  private final Map<String, Type> typesById = new HashMap<>();

  private final Map<String, String> columnIdsByVariable = new HashMap<>();

  private HintDecoder(byte[] hint, Function<TypeId, Type> typeResolver) {
    input = Slices.wrappedBuffer(hint).getInput();
    this.typeResolver = typeResolver;
  }

  static FilterHint decodeHint(byte[] hint, Function<TypeId, Type> typeResolver) {
    return new HintDecoder(hint, typeResolver).readHint();
  }

  private FilterHint readHint() {
    boolean hasOpaqueTail = input.readBoolean();
    List<ConnectorExpression> conjuncts = new ArrayList<>();
    while (input.isReadable()) {
      conjuncts.add(readNode());
    }
    return new FilterHint(conjuncts, hasOpaqueTail, columnIdsByVariable);
  }

  private ConnectorExpression readNode() {
    Type type = typesById.computeIfAbsent(readString(), id -> typeResolver.apply(TypeId.of(id)));
    return switch (HintTag.fromByte(input.readByte())) {
      case VARIABLE -> {
        String name = readString();
        columnIdsByVariable.put(name, readString());
        yield new Variable(name, type);
      }
      case CALL -> {
        int argumentCount = input.readInt();
        yield new Call(type, new FunctionName(readString()), readNodes(argumentCount));
      }
      case FIELD -> {
        int fieldIndex = input.readInt();
        yield new FieldDereference(type, readNode(), fieldIndex);
      }
      case NULL -> new Constant(null, type);
      case BOOLEAN -> new Constant(input.readBoolean(), type);
      case LONG -> new Constant(input.readLong(), type);
      case DOUBLE -> new Constant(Double.longBitsToDouble(input.readLong()), type);
      case SLICE -> new Constant(readSlice(), type);
      case CODE_POINTS -> new Constant(readString().codePoints().toArray(), type);
      case INT128 -> new Constant(Int128.valueOf(input.readLong(), input.readLong()), type);
      case LONG_TIMESTAMP ->
          new Constant(new LongTimestamp(input.readLong(), input.readInt()), type);
      case LONG_TIMESTAMP_WITH_TIME_ZONE ->
          new Constant(
              LongTimestampWithTimeZone.fromEpochMillisAndFraction(
                  input.readLong(), input.readInt(), input.readShort()),
              type);
      case ARRAY -> new Constant(readArray(((ArrayType) type).getElementType()), type);
    };
  }

  private List<ConnectorExpression> readNodes(int nodeCount) {
    List<ConnectorExpression> nodes = new ArrayList<>();
    while (nodes.size() < nodeCount) {
      nodes.add(readNode());
    }
    return nodes;
  }

  private Block readArray(Type elementType) {
    List<ConnectorExpression> elements = readNodes(input.readInt());
    BlockBuilder builder = elementType.createBlockBuilder(null, elements.size());
    for (ConnectorExpression element : elements) {
      writeNativeValue(elementType, builder, ((Constant) element).getValue());
    }
    return builder.build();
  }

  private String readString() {
    return readSlice().toStringUtf8();
  }

  private Slice readSlice() {
    return input.readSlice(input.readInt());
  }
}
