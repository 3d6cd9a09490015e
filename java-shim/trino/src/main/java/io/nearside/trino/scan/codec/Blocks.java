package io.nearside.trino.scan.codec;

import io.trino.spi.block.Bitmap;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.block.ValueBlock;
import java.util.Arrays;

/** Operations on blocks that all codecs share. */
final class Blocks {
  private static final long[] NO_NULLS = {};

  private Blocks() {}

  static ValueBlock flatten(Block block) {
    int rowCount = block.getPositionCount();
    return switch (block) {
      case ValueBlock values -> values;
      case DictionaryBlock dictionaryBlock ->
          dictionaryBlock
              .getDictionary()
              .copyPositions(
                  dictionaryBlock.getRawIds(), dictionaryBlock.getRawIdsOffset(), rowCount);
      case RunLengthEncodedBlock runLengthBlock ->
          runLengthBlock.getValue().copyPositions(new int[rowCount], 0, rowCount);
    };
  }

  /**
   * Returns the validity bitmap of {@code block} from bit 0, or an empty array if it has no nulls.
   */
  static long[] getValidityBits(ValueBlock block) {
    if (!block.hasNull()) {
      return NO_NULLS;
    }
    Bitmap bitmap = block.getValidityBitmap().orElseThrow();
    long[] words = Bitmap.allocateWords(block.getPositionCount(), false);
    Bitmap.copyBits(
        bitmap.getRawWords(), bitmap.getRawBitOffset(), words, 0, block.getPositionCount());
    return words;
  }

  /**
   * Expands {@code block} to {@code rowCount} rows. The native scan returns a constant leaf as a
   * single value.
   */
  static Block repeatIfConstant(Block block, int rowCount) {
    return block.getPositionCount() == rowCount
        ? block
        : RunLengthEncodedBlock.create(block, rowCount);
  }

  static long[] repeatIfConstant(long[] values, int rowCount) {
    if (values.length == rowCount) {
      return values;
    }
    long[] repeated = new long[rowCount];
    Arrays.fill(repeated, values[0]);
    return repeated;
  }
}
