package io.nearside.trino.scan.codec;

import static io.nearside.bridge.scan.Leaf.Kind.BYTES;
import static io.nearside.bridge.scan.Leaf.Kind.INTEGER;
import static io.nearside.bridge.scan.Leaf.Kind.LIST;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.RealType.REAL;

import io.nearside.bridge.scan.Leaf;
import io.trino.spi.block.ByteArrayBlock;
import io.trino.spi.block.Fixed12Block;
import io.trino.spi.block.Int128ArrayBlock;
import io.trino.spi.block.IntArrayBlock;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.block.ShortArrayBlock;
import io.trino.spi.block.VariableWidthBlock;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The leaves that store a column of one type, and their codec. The first leaf holds the column's
 * nulls, and is the one that filters test.
 */
public record ColumnLayout(List<Leaf> leaves, BlockCodec codec) {
  /**
   * The maximum nesting depth. The native code recurses through nested lists on the caller's stack.
   */
  private static final int MAX_DEPTH = 16;

  private static final Set<Class<?>> FLAT_BLOCK_TYPES =
      Set.of(
          ByteArrayBlock.class,
          ShortArrayBlock.class,
          IntArrayBlock.class,
          LongArrayBlock.class,
          Fixed12Block.class,
          Int128ArrayBlock.class,
          VariableWidthBlock.class);

  /** Returns empty if the scan cache does not support {@code type}. */
  public static Optional<ColumnLayout> of(Type type) {
    if (!isSupported(type, MAX_DEPTH)) {
      return Optional.empty();
    }
    List<Leaf> leaves = new ArrayList<>();
    BlockCodec codec = appendLeaves(type, Leaf.NO_PARENT, leaves);
    return Optional.of(new ColumnLayout(List.copyOf(leaves), codec));
  }

  private static boolean isSupported(Type type, int remainingDepth) {
    if (type instanceof ArrayType || type instanceof MapType || type instanceof RowType) {
      return remainingDepth > 0
          && getChildTypes(type).stream()
              .allMatch(childType -> isSupported(childType, remainingDepth - 1));
    }
    return type.equals(BOOLEAN) || FLAT_BLOCK_TYPES.contains(type.getValueBlockType());
  }

  private static BlockCodec appendLeaves(Type type, int parentIndex, List<Leaf> leaves) {
    int firstLeafIndex = leaves.size();
    Class<?> blockType = type.getValueBlockType();
    leaves.add(new Leaf(getFirstLeafKind(type), parentIndex));
    if (type instanceof RowType) {
      return new RowCodec(firstLeafIndex, appendChildLeaves(type, parentIndex, leaves));
    }
    if (type instanceof ArrayType || type instanceof MapType) {
      return new ListCodec(type, firstLeafIndex, appendChildLeaves(type, firstLeafIndex, leaves));
    }
    if (blockType == Fixed12Block.class) {
      leaves.add(new Leaf(INTEGER, parentIndex));
      return new Fixed12Codec(firstLeafIndex);
    }
    if (blockType == Int128ArrayBlock.class) {
      leaves.add(new Leaf(INTEGER, parentIndex));
      leaves.add(new Leaf(INTEGER, parentIndex));
      return new Int128Codec(firstLeafIndex);
    }
    if (type.equals(BOOLEAN)) {
      return new BooleanCodec(firstLeafIndex);
    }
    if (type.equals(DATE)) {
      return new DateCodec(firstLeafIndex);
    }
    return blockType == VariableWidthBlock.class
        ? new StringCodec(firstLeafIndex)
        : new NumberCodec(firstLeafIndex, blockType);
  }

  private static List<BlockCodec> appendChildLeaves(Type type, int parentIndex, List<Leaf> leaves) {
    List<BlockCodec> childCodecs = new ArrayList<>();
    for (Type childType : getChildTypes(type)) {
      childCodecs.add(appendLeaves(childType, parentIndex, leaves));
    }
    return childCodecs;
  }

  /** Returns the types of the elements, keys, values or fields. A scalar type has none. */
  public static List<Type> getChildTypes(Type type) {
    return switch (type) {
      case ArrayType array -> List.of(array.getElementType());
      case MapType map -> List.of(map.getKeyType(), map.getValueType());
      case RowType row -> row.getFields().stream().map(RowType.Field::getType).toList();
      default -> List.of();
    };
  }

  private static Leaf.Kind getFirstLeafKind(Type type) {
    if (type instanceof ArrayType || type instanceof MapType) {
      return LIST;
    }
    if (type.equals(REAL)) {
      return Leaf.Kind.REAL;
    }
    if (type.equals(DOUBLE)) {
      return Leaf.Kind.DOUBLE;
    }
    return type.getValueBlockType() == VariableWidthBlock.class ? BYTES : INTEGER;
  }
}
