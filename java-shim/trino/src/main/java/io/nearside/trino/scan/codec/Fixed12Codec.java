package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.Fixed12Block;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Stores high-precision timestamps as a leaf of whole units and a leaf of fractions. */
record Fixed12Codec(int leafIndex) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    return block -> {
      Fixed12Block values = (Fixed12Block) Blocks.flatten(block);
      int rowCount = values.getPositionCount();
      long[] wholeUnits = new long[rowCount];
      int[] fractions = new int[rowCount];
      for (int row = 0; row < rowCount; row++) {
        wholeUnits[row] = values.getFixed12First(row);
        fractions[row] = values.getFixed12Second(row);
      }
      column.putValues(leafIndex, wholeUnits, 0, rowCount);
      column.putValidity(leafIndex, Blocks.getValidityBits(values));
      column.putValues(leafIndex + 1, fractions, 0, rowCount);
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    return rowCount -> {
      long[] wholeUnits = Blocks.repeatIfConstant(column.decodeLongs(leafIndex), rowCount);
      long[] fractions = Blocks.repeatIfConstant(column.decodeLongs(leafIndex + 1), rowCount);
      int[] values = new int[rowCount * 3];
      for (int row = 0; row < rowCount; row++) {
        Fixed12Block.encodeFixed12(wholeUnits[row], (int) fractions[row], values, row);
      }
      return new Fixed12Block(rowCount, column.decodeValidity(leafIndex), values);
    };
  }
}
