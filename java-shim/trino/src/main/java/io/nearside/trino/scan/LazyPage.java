package io.nearside.trino.scan;

import static io.airlift.slice.SizeOf.instanceSize;
import static io.airlift.slice.SizeOf.sizeOf;

import io.nearside.trino.adapter.SelectablePage;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.function.ObjLongConsumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A page that loads each block when the block is first requested. */
final class LazyPage implements SelectablePage {
  private static final int INSTANCE_SIZE = instanceSize(LazyPage.class);

  private final @Nullable Block[] blocks;
  private final IntFunction<Block> loader;
  private final RowSelector selector;
  private int rowCount;

  /** The positions of this page's rows in the loader's blocks, or null if it has all their rows. */
  private int @Nullable [] loaderPositions;

  /** Narrows the blocks that a page's loader returns. */
  interface RowSelector {
    /**
     * Returns true if the loader's blocks will from now on have only the rows at {@code positions}.
     * This includes blocks that it has returned before.
     */
    boolean trySelectRows(int[] positions);
  }

  LazyPage(int rowCount, int channelCount, IntFunction<Block> loader, RowSelector selector) {
    this.rowCount = rowCount;
    this.loader = loader;
    this.selector = selector;
    blocks = new Block[channelCount];
  }

  @Override
  public int getPositionCount() {
    return rowCount;
  }

  @Override
  public int getChannelCount() {
    return blocks.length;
  }

  @Override
  public Block getBlock(int channel) {
    Block block = blocks[channel];
    if (block == null) {
      block = loader.apply(channel);
      if (loaderPositions != null) {
        block = block.getPositions(loaderPositions, 0, rowCount);
      }
      blocks[channel] = block;
    }
    return block;
  }

  @Override
  public Page getPage() {
    Block[] loadedBlocks = new Block[blocks.length];
    Arrays.setAll(loadedBlocks, this::getBlock);
    return new Page(rowCount, loadedBlocks);
  }

  @Override
  public void selectPositions(int[] positions, int offset, int size) {
    // Copy the positions, because the caller may reuse its array.
    int[] selectedPositions = Arrays.copyOfRange(positions, offset, offset + size);
    loaderPositions = toLoaderPositions(positions, offset, size);
    for (int channel = 0; channel < blocks.length; channel++) {
      Block block = blocks[channel];
      if (block != null) {
        blocks[channel] = block.getPositions(selectedPositions, 0, size);
      }
    }
    rowCount = size;
  }

  @Override
  public boolean trySelectPositions(int[] positions, int offset, int size) {
    if (Arrays.stream(blocks).allMatch(Objects::nonNull)
        || !selector.trySelectRows(toLoaderPositions(positions, offset, size))) {
      return false;
    }
    // A block that only the filter needed is not loaded again.
    Arrays.fill(blocks, null);
    loaderPositions = null;
    rowCount = size;
    return true;
  }

  @Override
  public long getSizeInBytes() {
    return sumLoadedBlocks(Block::getSizeInBytes);
  }

  @Override
  public long getRetainedSizeInBytes() {
    return INSTANCE_SIZE + sizeOf(blocks) + sumLoadedBlocks(Block::getRetainedSizeInBytes);
  }

  @Override
  public void retainedBytesForEachPart(ObjLongConsumer<Object> consumer) {
    consumer.accept(this, INSTANCE_SIZE);
    consumer.accept(blocks, sizeOf(blocks));
    for (Block block : blocks) {
      if (block != null) {
        block.retainedBytesForEachPart(consumer);
      }
    }
  }

  private int[] toLoaderPositions(int[] positions, int offset, int size) {
    int[] result = Arrays.copyOfRange(positions, offset, offset + size);
    int[] currentPositions = loaderPositions;
    if (currentPositions != null) {
      Arrays.setAll(result, index -> currentPositions[result[index]]);
    }
    return result;
  }

  private long sumLoadedBlocks(ToLongFunction<Block> sizeFunction) {
    long sum = 0;
    for (Block block : blocks) {
      sum += block == null ? 0 : sizeFunction.applyAsLong(block);
    }
    return sum;
  }
}
