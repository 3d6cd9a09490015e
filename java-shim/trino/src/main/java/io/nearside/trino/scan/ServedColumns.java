package io.nearside.trino.scan;

import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Decodes the blocks of served pages, and retains their dictionaries across steps. */
final class ServedColumns {
  /**
   * A dictionary up to this size may have been created by the native encoder, and is not charged to
   * the query. A larger one corresponds to a dictionary that the delegate's file reader would hold
   * and charge.
   */
  private static final long MAX_UNCHARGED_DICTIONARY_BYTES = 3 << 20;

  private final List<IntFunction<Block>> readers;
  private final long[] chargedDictionaryBytes;

  ServedColumns(SplitScan scan, ScanColumns columns) {
    readers =
        IntStream.range(0, columns.getChannelCount())
            .mapToObj(
                channel -> columns.getCodec(channel).createReader(scan.getServedColumn(channel)))
            .toList();
    chargedDictionaryBytes = new long[columns.getChannelCount()];
  }

  int getChannelCount() {
    return readers.size();
  }

  Block decodeBlock(int channel, int rowCount) {
    Block block = readers.get(channel).apply(rowCount);
    if (block instanceof DictionaryBlock dictionaryBlock) {
      long dictionaryBytes = dictionaryBlock.getDictionary().getRetainedSizeInBytes();
      chargedDictionaryBytes[channel] =
          dictionaryBytes > MAX_UNCHARGED_DICTIONARY_BYTES ? dictionaryBytes : 0;
    }
    return block;
  }

  /**
   * Returns the bytes to charge to the query. The engine itself accounts for pages that it retains.
   */
  long getChargedBytes() {
    return Arrays.stream(chargedDictionaryBytes).sum();
  }
}
