package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.RowBlock;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/**
 * Stores rows as a leaf of zeros that carries their nulls, followed by the leaves of their fields.
 */
record RowCodec(int leafIndex, List<BlockCodec> fields) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    List<Consumer<Block>> writers =
        fields.stream().map(field -> field.createWriter(column)).toList();
    return block -> {
      RowBlock values = (RowBlock) Blocks.flatten(block);
      column.putValues(leafIndex, new int[values.getPositionCount()], 0, values.getPositionCount());
      column.putValidity(leafIndex, Blocks.getValidityBits(values));
      for (int field = 0; field < writers.size(); field++) {
        writers.get(field).accept(values.getFieldBlock(field));
      }
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    List<IntFunction<Block>> readers =
        fields.stream().map(field -> field.createReader(column)).toList();
    return rowCount ->
        RowBlock.fromNotNullSuppressedFieldBlocks(
            rowCount,
            column.decodeValidity(leafIndex),
            readers.stream().map(reader -> reader.apply(rowCount)).toArray(Block[]::new));
  }
}
