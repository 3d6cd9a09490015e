package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import io.trino.spi.block.ByteArrayBlock;
import io.trino.spi.block.IntArrayBlock;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.block.ShortArrayBlock;
import io.trino.spi.block.ValueBlock;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;

/** Stores fixed-width values of at most eight bytes in one leaf. */
record NumberCodec(int leafIndex, Class<?> blockType) implements BlockCodec {
  @Override
  public Consumer<Block> createWriter(ColumnInput column) {
    return block -> {
      ValueBlock values = Blocks.flatten(block);
      int rowCount = values.getPositionCount();
      switch (values) {
        case LongArrayBlock longs ->
            column.putValues(leafIndex, longs.getRawValues(), longs.getRawValuesOffset(), rowCount);
        case IntArrayBlock ints ->
            column.putValues(leafIndex, ints.getRawValues(), ints.getRawValuesOffset(), rowCount);
        case ShortArrayBlock shorts -> putWidenedValues(column, shorts::getShort, rowCount);
        default -> putWidenedValues(column, ((ByteArrayBlock) values)::getByte, rowCount);
      }
      column.putValidity(leafIndex, Blocks.getValidityBits(values));
    };
  }

  @Override
  public IntFunction<Block> createReader(ServedColumn column) {
    return rowCount -> Blocks.repeatIfConstant(readBlock(column), rowCount);
  }

  private void putWidenedValues(ColumnInput column, IntUnaryOperator valueByRow, int rowCount) {
    int[] values = new int[rowCount];
    Arrays.setAll(values, valueByRow);
    column.putValues(leafIndex, values, 0, rowCount);
  }

  private Block readBlock(ServedColumn column) {
    Optional<long[]> validity = column.decodeValidity(leafIndex);
    if (blockType == LongArrayBlock.class) {
      long[] longs = column.decodeLongs(leafIndex);
      return new LongArrayBlock(longs.length, validity, longs);
    }
    if (blockType == IntArrayBlock.class) {
      int[] ints = column.decodeInts(leafIndex);
      return new IntArrayBlock(ints.length, validity, ints);
    }
    if (blockType == ShortArrayBlock.class) {
      short[] shorts = column.decodeShorts(leafIndex);
      return new ShortArrayBlock(shorts.length, validity, shorts);
    }
    byte[] bytes = column.decodeBytes(leafIndex);
    return new ByteArrayBlock(bytes.length, validity, bytes);
  }
}
