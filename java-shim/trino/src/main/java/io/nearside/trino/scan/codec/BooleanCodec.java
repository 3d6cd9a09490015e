package io.nearside.trino.scan.codec;

import static io.trino.spi.type.BooleanType.BOOLEAN;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.nearside.trino.adapter.BooleanBlocks;
import io.trino.spi.block.Block;
import io.trino.spi.block.ValueBlock;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Stores booleans in one leaf, as 0 and 1. */
record BooleanCodec(int leafIndex) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    return block -> {
      ValueBlock booleans = Blocks.flatten(block);
      int[] values = new int[booleans.getPositionCount()];
      Arrays.setAll(values, row -> BOOLEAN.getBoolean(booleans, row) ? 1 : 0);
      column.putValues(leafIndex, values, 0, values.length);
      column.putValidity(leafIndex, Blocks.getValidityBits(booleans));
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    return rowCount ->
        Blocks.repeatIfConstant(
            BooleanBlocks.createBlock(
                column.decodeValidity(leafIndex), column.decodeBytes(leafIndex)),
            rowCount);
  }
}
