package io.nearside.trino.scan;

import io.nearside.bridge.scan.ResumePosition;
import io.trino.spi.block.Block;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;

/**
 * Reads a split's rows from its file, starting at the position at which serving cached rows failed.
 */
final class FallbackReader {
  private final ResumePosition position;
  private final FileRangeReader range;
  private final ScanColumns columns;
  private final ColumnRequestHistory requestHistory;

  /** The row numbers in {@link #position} count only the rows within these domains. */
  private final Map<Integer, Domain> countedDomains;

  FallbackReader(
      ResumePosition position,
      FileReaderFactory readerFactory,
      ScanColumns columns,
      Map<Integer, Domain> staticDomains,
      ColumnRequestHistory requestHistory,
      MemoryContext memory) {
    this.position = position;
    this.columns = columns;
    this.requestHistory = requestHistory;
    range = new FileRangeReader(readerFactory, position.getStart(), position.getLength(), memory);
    countedDomains = position.isFragment() ? staticDomains : Map.of();
  }

  /** Reads one block of the served page that the engine is processing. */
  Block readCurrentBlock(int channel) {
    long[] rowNumbers = position.getPageRowIndexes();
    BlockBuilder builder = columns.getType(channel).createBlockBuilder(null, rowNumbers.length);
    long rowNumber = 0;
    try (ConnectorPageSource source = range.createPageSource(columns.toPredicate(countedDomains))) {
      while (builder.getPositionCount() < rowNumbers.length && !source.isFinished()) {
        SourcePage page = source.getNextSourcePage();
        for (int row = 0;
            page != null
                && row < page.getPositionCount()
                && builder.getPositionCount() < rowNumbers.length;
            row++) {
          if (!ScanColumns.isInDomains(countedDomains, page, row)) {
            continue;
          }
          if (rowNumber++ == rowNumbers[builder.getPositionCount()]) {
            Block block = page.getBlock(channel);
            builder.append(block.getUnderlyingValueBlock(), block.getUnderlyingValuePosition(row));
          } else if (ColumnRequestHistory.isSample(page)) {
            // Loading the block lets the file reader measure the row width.
            var _ = page.getBlock(channel);
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    range.checkRowCount(rowNumbers.length, builder.getPositionCount());
    return builder.build();
  }

  /**
   * Reads the rows of the split after the current page. If cached columns were being served, rows
   * outside {@code predicate} may be omitted.
   */
  ConnectorPageSource readRemainingRows(TupleDomain<ColumnHandle> predicate) {
    return position.isFragment()
        ? ResumedPageSource.createAfterMatches(
            range,
            position.getReturnedRowCount(),
            columns,
            columns.toPredicate(countedDomains),
            requestHistory)
        : new ResumedPageSource(
            range,
            TupleDomain.all(),
            position.getReturnedRowCount(),
            columns,
            predicate,
            requestHistory);
  }
}
