package io.nearside.trino.scan.codec;

import io.airlift.slice.Slice;
import io.airlift.slice.Slices;
import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.DecodedStrings;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.block.VariableWidthBlock;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Stores text and binary values in one leaf. A dictionary is copied through JNI once, however many
 * pages use it.
 */
record StringCodec(int leafIndex) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    return new Consumer<>() {
      private @Nullable VariableWidthBlock previousStrings;

      @Override
      public void accept(Block block) {
        int rowCount = block.getPositionCount();
        if (block instanceof RunLengthEncodedBlock runLengthBlock
            && runLengthBlock.getValue().isNull(0)
            && previousStrings != null
            && endsWithNull(previousStrings)) {
          // A file reader returns a page of nulls without its dictionary. Refer to the null entry
          // of the previous dictionary, so that the dictionary need not be copied again.
          int[] indexes = new int[rowCount];
          Arrays.fill(indexes, previousStrings.getPositionCount() - 1);
          column.putValues(leafIndex, indexes, 0, rowCount);
          return;
        }
        VariableWidthBlock strings = (VariableWidthBlock) block.getUnderlyingValueBlock();
        if (strings != previousStrings) {
          putStrings(column, strings, block instanceof DictionaryBlock);
          previousStrings = strings;
        }
        putIndexes(column, block);
      }
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    DictionaryReader dictionaryReader =
        new DictionaryReader(
            column, leafIndex, entries -> toBlock(entries, DictionaryReader.toValidity(entries)));
    return rowCount ->
        dictionaryReader
            .readBlock(rowCount)
            .orElseGet(
                () -> toBlock(column.decodeStrings(leafIndex), column.decodeValidity(leafIndex)));
  }

  private static boolean endsWithNull(VariableWidthBlock strings) {
    return strings.getPositionCount() > 0 && strings.isNull(strings.getPositionCount() - 1);
  }

  private void putStrings(ColumnInput column, VariableWidthBlock strings, boolean isDictionary) {
    Slice slice = strings.getRawSlice();
    column.putStrings(
        leafIndex,
        slice.byteArray(),
        slice.byteArrayOffset(),
        strings.getRawOffsets(),
        strings.getRawArrayBase(),
        strings.getPositionCount(),
        isDictionary);
    column.putValidity(leafIndex, Blocks.getValidityBits(strings));
  }

  private void putIndexes(ColumnInput column, Block block) {
    int rowCount = block.getPositionCount();
    if (block instanceof DictionaryBlock dictionaryBlock) {
      column.putValues(
          leafIndex, dictionaryBlock.getRawIds(), dictionaryBlock.getRawIdsOffset(), rowCount);
      return;
    }
    int[] indexes = new int[rowCount];
    for (int row = 0; row < rowCount; row++) {
      indexes[row] = block.getUnderlyingValuePosition(row);
    }
    column.putValues(leafIndex, indexes, 0, rowCount);
  }

  private static Block toBlock(DecodedStrings strings, Optional<long[]> validity) {
    return new VariableWidthBlock(
        strings.getOffsets().length - 1,
        Slices.wrappedBuffer(strings.getBytes()),
        strings.getOffsets(),
        validity);
  }
}
