package io.nearside.trino.scan;

import io.nearside.trino.adapter.SelectablePage;
import io.trino.spi.block.Block;
import io.trino.spi.connector.SourcePage;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/**
 * A page that the engine and the fills share. It records which blocks the engine requested, as
 * opposed to those that only a fill loaded, and the file bytes that were read for each.
 */
final class TrackedPage {
  /** The value in {@link #getRequestedBytes} for a block that the engine did not request. */
  static final long NOT_REQUESTED = -1;

  private final SourcePage page;
  private final int rowCount;
  private final LongSupplier takeReadBytes;
  private final long[] readBytes;
  private final boolean[] isRequested;

  /** {@code takeReadBytes} returns the number of file bytes read since its previous call. */
  TrackedPage(SourcePage page, LongSupplier takeReadBytes) {
    this.page = page;
    rowCount = page.getPositionCount();
    this.takeReadBytes = takeReadBytes;
    readBytes = new long[page.getChannelCount()];
    isRequested = new boolean[page.getChannelCount()];
  }

  /** Returns the number of rows before any selection by the engine. */
  int getRowCount() {
    return rowCount;
  }

  /**
   * Returns the page for the engine. Its size counts only the blocks that the engine requests.
   *
   * @param isNeededByFills whether {@link #loadBlock} must still return all rows after the engine
   *     has selected some
   */
  SourcePage toEnginePage(boolean isNeededByFills) {
    return new LazyPage(
        rowCount,
        page.getChannelCount(),
        channel -> {
          isRequested[channel] = true;
          return loadBlock(channel);
        },
        positions -> !isNeededByFills && SelectablePage.trySelect(page, positions));
  }

  Block loadBlock(int channel) {
    Block block = page.getBlock(channel);
    readBytes[channel] += takeReadBytes.getAsLong();
    return block;
  }

  boolean isRequested(int channel) {
    return isRequested[channel];
  }

  /**
   * Returns, by channel, the file bytes that were read for the block, or {@link #NOT_REQUESTED}.
   */
  long[] getRequestedBytes() {
    return IntStream.range(0, readBytes.length)
        .mapToLong(channel -> isRequested[channel] ? readBytes[channel] : NOT_REQUESTED)
        .toArray();
  }
}
