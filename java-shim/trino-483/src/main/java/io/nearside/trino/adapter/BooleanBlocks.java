package io.nearside.trino.adapter;

import io.trino.spi.block.Block;
import io.trino.spi.block.ByteArrayBlock;
import java.util.Optional;

/** Creates blocks of booleans, which have one byte for each value. */
public final class BooleanBlocks {
  private BooleanBlocks() {}

  /** Each of {@code values} is 0 or 1. */
  public static Block createBlock(Optional<long[]> validity, byte[] values) {
    return new ByteArrayBlock(values.length, validity, values);
  }
}
