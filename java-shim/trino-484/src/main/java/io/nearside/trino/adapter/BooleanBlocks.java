package io.nearside.trino.adapter;

import io.trino.spi.block.BitArrayBlock;
import io.trino.spi.block.Bitmap;
import io.trino.spi.block.Block;
import java.util.Optional;

/** Creates blocks of booleans, which have one bit for each value. */
public final class BooleanBlocks {
  private BooleanBlocks() {}

  /** Each of {@code values} is 0 or 1. */
  public static Block createBlock(Optional<long[]> validity, byte[] values) {
    long[] words = Bitmap.allocateWords(values.length, false);
    for (int row = 0; row < values.length; row++) {
      words[row / Long.SIZE] |= (values[row] & 1L) << (row % Long.SIZE);
    }
    return new BitArrayBlock(values.length, validity, words);
  }
}
