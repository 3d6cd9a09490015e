package io.nearside.trino.scan;

import io.trino.spi.connector.SourcePage;

/**
 * Counts, for each column of a split, the pages on which the engine has requested its block.
 *
 * <p>A file reader doubles its batch size until loaded blocks show it how wide the rows are. If
 * pages were skipped without loading any block, the reader could next return thousands of wide rows
 * in one page. Code that skips pages therefore loads the blocks that the engine would have loaded.
 */
final class ColumnRequestHistory {
  /** A column that the engine requests on only some pages is loaded from pages up to this size. */
  private static final int MAX_SAMPLE_ROW_COUNT = 64;

  private final long[] requestCounts;
  private long pageCount;

  ColumnRequestHistory(int channelCount) {
    requestCounts = new long[channelCount];
  }

  void recordPage(TrackedPage page) {
    pageCount++;
    for (int channel = 0; channel < requestCounts.length; channel++) {
      requestCounts[channel] += page.isRequested(channel) ? 1 : 0;
    }
  }

  /** Loads the blocks of {@code skippedPage} that the engine would probably have requested. */
  void replayRequests(SourcePage skippedPage) {
    for (int channel = 0; channel < requestCounts.length; channel++) {
      if (requestCounts[channel] > 0
          && (requestCounts[channel] == pageCount || isSample(skippedPage))) {
        var _ = skippedPage.getBlock(channel);
      }
    }
  }

  /** Returns whether {@code page} is small enough to be loaded only to measure the row width. */
  static boolean isSample(SourcePage page) {
    return page.getPositionCount() <= MAX_SAMPLE_ROW_COUNT;
  }
}
