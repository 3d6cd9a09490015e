package io.nearside.trino.scan;

import static com.google.common.base.Preconditions.checkState;

import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Returns the rows of cached columns or of a fragment that pass the native filters. */
final class ServedPageSource implements ConnectorPageSource {
  private static final int END_OF_STEP = -1;

  private final SplitScan scan;
  private final ServedColumns columns;
  private final DynamicFilterUpdater dynamicFilters;
  private final MemoryContext memory;
  private final Function<RuntimeException, FallbackReader> failureHandler;

  private long currentPageNumber;
  private int currentRowCount;
  private long reportedMemoryBytes;
  private long scannedRowCount;
  private boolean finished;

  /**
   * After a call of {@code failureHandler}, this source completes its current page and finishes.
   */
  ServedPageSource(
      SplitScan scan,
      ServedColumns columns,
      DynamicFilterUpdater dynamicFilters,
      MemoryContext memory,
      Function<RuntimeException, FallbackReader> failureHandler) {
    this.scan = scan;
    this.columns = columns;
    this.dynamicFilters = dynamicFilters;
    this.memory = memory;
    this.failureHandler = failureHandler;
  }

  @Override
  public @Nullable SourcePage getNextSourcePage() {
    long pageNumber = ++currentPageNumber;
    int rowCount = advancePage();
    finished = rowCount < 0;
    currentRowCount = rowCount;
    return rowCount > 0
        ? new LazyPage(
            rowCount,
            columns.getChannelCount(),
            channel -> loadBlock(pageNumber, channel),
            positions -> trySelectRows(pageNumber, positions))
        : null;
  }

  private int advancePage() {
    try {
      dynamicFilters.updateFilters();
      int rowCount = scan.advancePage();
      scannedRowCount = scan.getScannedRowCount();
      return rowCount;
    } catch (RuntimeException e) {
      // The engine holds no page, so the fallback reader has no block to complete.
      var _ = failureHandler.apply(e);
      return END_OF_STEP;
    }
  }

  /** Declines if most rows remain, because the blocks that the filter loaded are decoded again. */
  private boolean trySelectRows(long pageNumber, int[] positions) {
    if (finished
        || pageNumber != currentPageNumber
        || positions.length == 0
        || positions.length > currentRowCount / 2
        || !isStrictlyAscending(positions)) {
      return false;
    }
    scan.selectPageRows(positions);
    currentRowCount = positions.length;
    return true;
  }

  private static boolean isStrictlyAscending(int[] positions) {
    return IntStream.range(1, positions.length)
        .allMatch(index -> positions[index - 1] < positions[index]);
  }

  private Block loadBlock(long pageNumber, int channel) {
    checkState(
        pageNumber == currentPageNumber,
        "Cannot load a block of page %s: the scan has advanced to page %s",
        pageNumber,
        currentPageNumber);
    Block block = decodeBlock(channel, currentRowCount);
    // Report only changes, because each report takes the memory pool's lock.
    if (block instanceof DictionaryBlock && columns.getChargedBytes() != reportedMemoryBytes) {
      reportedMemoryBytes = columns.getChargedBytes();
      memory.setBytes(reportedMemoryBytes);
    }
    return block;
  }

  private Block decodeBlock(int channel, int rowCount) {
    try {
      return columns.decodeBlock(channel, rowCount);
    } catch (RuntimeException e) {
      finished = true;
      return failureHandler.apply(e).readCurrentBlock(channel);
    }
  }

  @Override
  public boolean isFinished() {
    return finished;
  }

  @Override
  public OptionalLong getCompletedPositions() {
    return OptionalLong.of(scannedRowCount);
  }

  /**
   * This source reads no file. The native scan counts the file bytes that served rows represent.
   */
  @Override
  public long getCompletedBytes() {
    return 0;
  }

  @Override
  public long getReadTimeNanos() {
    return 0;
  }

  @Override
  public void close() {
    finished = true;
  }
}
