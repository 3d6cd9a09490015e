package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.ArrayBlock;
import io.trino.spi.block.Block;
import io.trino.spi.block.MapBlock;
import io.trino.spi.block.ValueBlock;
import io.trino.spi.type.MapType;
import io.trino.spi.type.Type;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/**
 * Stores arrays and maps as a leaf of lengths, followed by the leaves of the elements or of the
 * keys and values.
 */
record ListCodec(Type type, int leafIndex, List<BlockCodec> childCodecs) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    List<Consumer<Block>> writers =
        childCodecs.stream().map(codec -> codec.createWriter(column)).toList();
    return block -> {
      ValueBlock values = Blocks.flatten(block);
      int rowCount = values.getPositionCount();
      column.putValidity(leafIndex, Blocks.getValidityBits(values));
      if (values instanceof MapBlock maps) {
        putLengths(column, maps.getRawOffsets(), maps.getOffsetBase(), rowCount);
        writers.get(0).accept(maps.getKeyBlock());
        writers.get(1).accept(maps.getValueBlock());
      } else {
        ArrayBlock arrays = (ArrayBlock) values;
        putLengths(column, arrays.getRawOffsets(), arrays.getOffsetBase(), rowCount);
        writers.get(0).accept(arrays.getElementsBlock());
      }
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    List<IntFunction<Block>> readers =
        childCodecs.stream().map(codec -> codec.createReader(column)).toList();
    return rowCount -> {
      int[] offsets = column.decodeListOffsets(leafIndex);
      Block firstChild = readers.get(0).apply(offsets[rowCount]);
      return type instanceof MapType map
          ? MapBlock.fromKeyValueBlock(
              column.decodeValidity(leafIndex),
              offsets,
              firstChild,
              readers.get(1).apply(offsets[rowCount]),
              map)
          : ArrayBlock.fromElementBlock(
              rowCount, column.decodeValidity(leafIndex), offsets, firstChild);
    };
  }

  private void putLengths(ColumnInput column, int[] offsets, int offsetBase, int rowCount) {
    int[] lengths = new int[rowCount];
    for (int row = 0; row < rowCount; row++) {
      lengths[row] = offsets[offsetBase + row + 1] - offsets[offsetBase + row];
    }
    column.putValues(leafIndex, lengths, 0, rowCount);
  }
}
