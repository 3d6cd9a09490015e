package io.nearside.trino.scan.codec;

import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.ServedColumn;
import io.trino.spi.block.Block;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Converts the blocks of one type to and from their leaves. */
public interface BlockCodec {
  /** Returns a consumer that writes one page's block to {@code column} on each call. */
  Consumer<Block> createWriter(ColumnInput column);

  /**
   * Returns a function that takes the current page's row count and builds its block from {@code
   * column}. The function may be reused for consecutive steps.
   */
  IntFunction<Block> createReader(ServedColumn column);
}
