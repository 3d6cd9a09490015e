package io.nearside.trino.scan.codec;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.DecodedStrings;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import io.trino.spi.block.IntArrayBlock;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Stores dates, the only numeric type that Trino's file readers return as dictionary blocks. */
record DateCodec(int leafIndex) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    Consumer<Block> values = createValueCodec().createWriter(column);
    return new Consumer<>() {
      private @Nullable IntArrayBlock previousDictionary;

      @Override
      public void accept(Block block) {
        if (block instanceof DictionaryBlock dictionaryBlock
            && dictionaryBlock.getDictionary() != previousDictionary) {
          previousDictionary = (IntArrayBlock) dictionaryBlock.getDictionary();
          putDictionary(column, previousDictionary);
        }
        values.accept(block);
      }
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    DictionaryReader dictionaryReader = new DictionaryReader(column, leafIndex, DateCodec::toBlock);
    IntFunction<Block> values = createValueCodec().createReader(column);
    return rowCount -> dictionaryReader.readBlock(rowCount).orElseGet(() -> values.apply(rowCount));
  }

  private NumberCodec createValueCodec() {
    return new NumberCodec(leafIndex, IntArrayBlock.class);
  }

  private void putDictionary(ColumnInput column, IntArrayBlock dictionary) {
    int[] days =
        IntStream.range(0, dictionary.getPositionCount())
            .filter(position -> !dictionary.isNull(position))
            .map(dictionary::getInt)
            .toArray();
    ByteBuffer bytes = ByteBuffer.allocate(days.length * Integer.BYTES).order(LITTLE_ENDIAN);
    bytes.asIntBuffer().put(days);
    int[] offsets =
        IntStream.rangeClosed(0, days.length).map(index -> index * Integer.BYTES).toArray();
    column.putStrings(leafIndex, bytes.array(), 0, offsets, 0, days.length, true);
  }

  private static Block toBlock(DecodedStrings entries) {
    int[] days = new int[entries.getOffsets().length - 1];
    ByteBuffer.wrap(entries.getBytes())
        .order(LITTLE_ENDIAN)
        .asIntBuffer()
        .get(days, 0, entries.getBytes().length / Integer.BYTES);
    return new IntArrayBlock(days.length, DictionaryReader.toValidity(entries), days);
  }
}
