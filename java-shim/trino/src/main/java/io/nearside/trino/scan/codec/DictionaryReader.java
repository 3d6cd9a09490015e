package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.DecodedStrings;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds the dictionary blocks of one leaf. */
final class DictionaryReader {
  private final ServedColumn column;
  private final int leafIndex;
  private final Function<DecodedStrings, Block> blockFactory;

  /** Reused across pages, because operators cache their results by the dictionary's identity. */
  private @Nullable Block dictionary;

  private long dictionaryVersion;

  DictionaryReader(
      ServedColumn column, int leafIndex, Function<DecodedStrings, Block> blockFactory) {
    this.column = column;
    this.leafIndex = leafIndex;
    this.blockFactory = blockFactory;
  }

  /** Returns empty if the native scan chooses to return the current page without a dictionary. */
  Optional<Block> readBlock(int rowCount) {
    long chosenVersion = column.chooseDictionary(leafIndex);
    if (chosenVersion == 0) {
      return Optional.empty();
    }
    if (dictionary == null || chosenVersion != dictionaryVersion) {
      dictionary = blockFactory.apply(column.decodeDictionary(leafIndex));
      dictionaryVersion = chosenVersion;
    }
    Block entries = dictionary;
    return column
        .decodeCodes(leafIndex)
        .map(codes -> DictionaryBlock.create(codes.length, entries, codes))
        .map(block -> Blocks.repeatIfConstant(block, rowCount));
  }

  /** Returns the validity bitmap of a dictionary. Only its last entry can be null. */
  static Optional<long[]> toValidity(DecodedStrings entries) {
    if (!entries.endsWithNull()) {
      return Optional.empty();
    }
    int entryCount = entries.getOffsets().length - 1;
    BitSet validEntries = new BitSet(entryCount);
    validEntries.set(0, entryCount - 1);
    return Optional.of(
        Arrays.copyOf(validEntries.toLongArray(), Math.ceilDiv(entryCount, Long.SIZE)));
  }
}
