package io.nearside.trino.scan;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.Math.max;

import io.nearside.bridge.scan.ScanStep;
import io.trino.spi.block.Block;
import io.trino.spi.connector.MemoryContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Loads blocks for the fills of one step before the engine requests them, within the {@link
 * FillHeapBudget}.
 */
final class SpeculativeReader {
  /**
   * The minimum of the page size limit. With rows of uniform width, a reader's pages stay below it.
   */
  private static final long MIN_PAGE_LIMIT_BYTES = 32 << 20;

  private final FillHeapBudget budget;
  private final FillHeapBudget.ReaderMemory memory;
  private final ScanStep step;
  private final Set<Integer> filteredChannels;
  private final long pageLimitBytes;

  SpeculativeReader(
      FillHeapBudget budget,
      ScanStep step,
      Set<Integer> filteredChannels,
      ReaderSettings settings) {
    this.budget = budget;
    this.step = step;
    this.filteredChannels = filteredChannels;
    memory = budget.newReaderMemory();
    pageLimitBytes = max(MIN_PAGE_LIMIT_BYTES, 2 * settings.maxPageSize().toBytes());
  }

  /** Returns the memory context for the step's file reader. */
  MemoryContext getMemory() {
    return memory;
  }

  /** Throws {@link IllegalStateException} if the reader buffers exceed the budget. */
  void checkMemory() {
    memory.checkLimit();
  }

  /** Returns a loader that throws if the blocks of {@code page} exceed the page size limit. */
  PageFills.BlockLoader createLoader(TrackedPage page) {
    return channels ->
        step.getSpeculation() == ScanStep.Speculation.ALL_COLUMNS
                || filteredChannels.containsAll(channels)
            ? Optional.of(loadBlocks(page, channels))
            : Optional.empty();
  }

  private List<Block> loadBlocks(TrackedPage page, Collection<Integer> channels) {
    List<Block> blocks = new ArrayList<>();
    budget.runLoad(
        step.getMaxBlockBytes(),
        () -> {
          long pageBytes = 0;
          for (int channel : channels) {
            blocks.add(page.loadBlock(channel));
            pageBytes += PageFills.estimateBytes(blocks.getLast());
            checkState(
                pageBytes <= pageLimitBytes,
                "Speculatively loaded page has %s bytes, above the limit of %s bytes",
                pageBytes,
                pageLimitBytes);
            checkMemory();
          }
        });
    return blocks;
  }
}
