package io.nearside.trino.scan;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Returns the remaining rows of a range after a fill or a cached scan of it has failed, and prunes
 * as the delegate's file reader would.
 *
 * <p>The failed read and the resumed read prune differently, so their row numbers differ. However,
 * both return every row that matches the predicate, in file order. This class repeats the failed
 * read to count the matching rows that it returned, and then skips that many matching rows of the
 * resumed read.
 */
final class ResumedPageSource implements ConnectorPageSource {
  private final FileRangeReader range;
  private final Map<Integer, Domain> domains;
  private final TupleDomain<ColumnHandle> pruningPredicate;
  private final ColumnRequestHistory requestHistory;
  private final long returnedRowCount;

  private ConnectorPageSource source;

  /** The number of rows of the failed read that have yet to be tested against the predicate. */
  private long uncountedRowCount;

  private long returnedMatchCount;
  private long skippedMatchCount;

  /**
   * Resumes a read that has returned {@code returnedRowCount} rows.
   *
   * @param failedPruningPredicate the predicate by which the failed read pruned
   * @param predicate rows outside this predicate may be omitted or repeated
   */
  ResumedPageSource(
      FileRangeReader range,
      TupleDomain<ColumnHandle> failedPruningPredicate,
      long returnedRowCount,
      ScanColumns columns,
      TupleDomain<ColumnHandle> predicate,
      ColumnRequestHistory requestHistory) {
    this.range = range;
    this.requestHistory = requestHistory;
    this.returnedRowCount = returnedRowCount;
    domains = columns.toDomains(predicate);
    pruningPredicate = columns.toPredicate(domains);
    uncountedRowCount = returnedRowCount;
    source =
        range.createPageSource(returnedRowCount > 0 ? failedPruningPredicate : pruningPredicate);
  }

  /**
   * Resumes a read that is known to have returned {@code matchCount} rows within {@code predicate}.
   */
  static ResumedPageSource createAfterMatches(
      FileRangeReader range,
      long matchCount,
      ScanColumns columns,
      TupleDomain<ColumnHandle> predicate,
      ColumnRequestHistory requestHistory) {
    ResumedPageSource resumed =
        new ResumedPageSource(range, predicate, 0, columns, predicate, requestHistory);
    resumed.returnedMatchCount = matchCount;
    return resumed;
  }

  @Override
  public @Nullable SourcePage getNextSourcePage() {
    SourcePage page = source.getNextSourcePage();
    if (page == null) {
      if (source.isFinished()) {
        range.checkRowCount(returnedRowCount, returnedRowCount - uncountedRowCount);
        range.checkRowCount(returnedMatchCount, skippedMatchCount);
      }
      return null;
    }
    if (uncountedRowCount > 0) {
      countMatches(page);
      return null;
    }
    return skipMatches(page);
  }

  private void countMatches(SourcePage page) {
    for (int row = 0; row < page.getPositionCount() && uncountedRowCount > 0; row++) {
      returnedMatchCount += ScanColumns.isInDomains(domains, page, row) ? 1 : 0;
      uncountedRowCount--;
    }
    if (uncountedRowCount == 0) {
      close();
      source = range.createPageSource(pruningPredicate);
    }
  }

  /** Removes the leading rows that the failed read has returned. Returns null if no row remains. */
  private @Nullable SourcePage skipMatches(SourcePage page) {
    long initialSkippedCount = skippedMatchCount;
    int firstRow = 0;
    for (;
        skippedMatchCount < returnedMatchCount && firstRow < page.getPositionCount();
        firstRow++) {
      skippedMatchCount += ScanColumns.isInDomains(domains, page, firstRow) ? 1 : 0;
    }
    if (firstRow == page.getPositionCount()) {
      if (skippedMatchCount > initialSkippedCount) {
        requestHistory.replayRequests(page);
      }
      return null;
    }
    if (firstRow > 0) {
      int[] remainingRows = IntStream.range(firstRow, page.getPositionCount()).toArray();
      page.selectPositions(remainingRows, 0, remainingRows.length);
    }
    return page;
  }

  @Override
  public boolean isFinished() {
    return source.isFinished();
  }

  /** Excludes the read that counts the matches, because the reported value must never decrease. */
  @Override
  public long getCompletedBytes() {
    return uncountedRowCount > 0 ? 0 : source.getCompletedBytes();
  }

  @Override
  public long getReadTimeNanos() {
    return uncountedRowCount > 0 ? 0 : source.getReadTimeNanos();
  }

  @Override
  public void close() {
    try {
      source.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
