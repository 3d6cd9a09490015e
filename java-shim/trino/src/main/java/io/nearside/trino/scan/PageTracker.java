package io.nearside.trino.scan;

import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.connector.SourcePage;
import java.util.Arrays;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Attributes the bytes that a scan's file readers read to the columns of its pages, and reports
 * each page to the native scan, which uses the reports for admission and for the physical input
 * size.
 */
final class PageTracker {
  private final SplitScan scan;
  private final int channelCount;
  private final ColumnRequestHistory requestHistory;
  private final LongSupplier sourceCompletedBytes;

  /** The page that the engine is processing, until it is reported. */
  private @Nullable TrackedPage currentPage;

  /** The part of {@link #sourceCompletedBytes} that has been attributed. */
  private long attributedBytes;

  /** The bytes that were read for no particular column, and that have not been reported. */
  private long overheadBytes;

  private boolean hasCountedFooter;

  /**
   * {@code sourceCompletedBytes} returns the bytes that the current step's page source has read.
   */
  PageTracker(
      SplitScan scan,
      int channelCount,
      ColumnRequestHistory requestHistory,
      LongSupplier sourceCompletedBytes) {
    this.scan = scan;
    this.channelCount = channelCount;
    this.requestHistory = requestHistory;
    this.sourceCompletedBytes = sourceCompletedBytes;
  }

  /**
   * Attributes the bytes that were read to open a file reader. Only the first reader counts,
   * because the delegate would read the footer once for the whole split.
   */
  void recordReaderOpened() {
    long footerBytes = takeReadBytes();
    overheadBytes += hasCountedFooter ? 0 : footerBytes;
    hasCountedFooter = true;
  }

  /** Starts counting from zero, for the next page source. */
  void recordSourceClosed() {
    attributedBytes = 0;
  }

  /** Makes {@code page}, which the page source has just returned, the current page. */
  @Nullable TrackedPage trackPage(@Nullable SourcePage page) {
    overheadBytes += takeReadBytes();
    currentPage = page == null ? null : new TrackedPage(page, this::takeReadBytes);
    return currentPage;
  }

  @Nullable TrackedPage getCurrentPage() {
    return currentPage;
  }

  /**
   * Reports the current page and the overhead bytes. The engine must have finished with the page.
   */
  void reportPage() {
    TrackedPage page = currentPage;
    if (page != null) {
      requestHistory.recordPage(page);
      scan.recordPage(page.getRowCount(), page.getRequestedBytes(), overheadBytes);
    } else if (overheadBytes > 0) {
      long[] requestedBytes = new long[channelCount];
      Arrays.fill(requestedBytes, TrackedPage.NOT_REQUESTED);
      scan.recordPage(0, requestedBytes, overheadBytes);
    }
    clearPage();
  }

  /** Discards the current page and the overhead bytes. */
  void clearPage() {
    currentPage = null;
    overheadBytes = 0;
  }

  private long takeReadBytes() {
    long readBytes = sourceCompletedBytes.getAsLong() - attributedBytes;
    attributedBytes += readBytes;
    return readBytes;
  }
}
