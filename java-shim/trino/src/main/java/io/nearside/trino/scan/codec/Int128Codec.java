package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.Int128ArrayBlock;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/**
 * Stores 128-bit values, such as long decimals, in three leaves: the value saturated to 64 bits,
 * and the XOR of each half with the sign-extended saturated value. Most values fit in 64 bits. For
 * those, the first leaf filters exactly, and the other two are zero and take no space.
 */
record Int128Codec(int leafIndex) implements BlockCodec {
  static long saturateToLong(long high, long low) {
    return high == low >> 63 ? low : (high >> 63) ^ Long.MAX_VALUE;
  }

  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    return block -> {
      Int128ArrayBlock values = (Int128ArrayBlock) Blocks.flatten(block);
      int rowCount = values.getPositionCount();
      long[][] leaves = new long[3][rowCount];
      for (int row = 0; row < rowCount; row++) {
        long high = values.getInt128High(row);
        long low = values.getInt128Low(row);
        long saturated = saturateToLong(high, low);
        leaves[0][row] = saturated;
        leaves[1][row] = high ^ (saturated >> 63);
        leaves[2][row] = low ^ saturated;
      }
      for (int leafOffset = 0; leafOffset < leaves.length; leafOffset++) {
        column.putValues(leafIndex + leafOffset, leaves[leafOffset], 0, rowCount);
      }
      column.putValidity(leafIndex, Blocks.getValidityBits(values));
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    return rowCount -> {
      long[] saturated = Blocks.repeatIfConstant(column.decodeLongs(leafIndex), rowCount);
      long[] highDeltas = Blocks.repeatIfConstant(column.decodeLongs(leafIndex + 1), rowCount);
      long[] lowDeltas = Blocks.repeatIfConstant(column.decodeLongs(leafIndex + 2), rowCount);
      long[] values = new long[rowCount * 2];
      for (int row = 0; row < rowCount; row++) {
        values[row * 2] = highDeltas[row] ^ (saturated[row] >> 63);
        values[row * 2 + 1] = lowDeltas[row] ^ saturated[row];
      }
      return new Int128ArrayBlock(rowCount, column.decodeValidity(leafIndex), values);
    };
  }
}
