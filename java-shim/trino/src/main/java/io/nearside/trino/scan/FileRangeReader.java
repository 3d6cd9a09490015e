package io.nearside.trino.scan;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;

/**
 * Opens the delegate's file reader on one byte range of a split. The range can be read several
 * times, with different predicates.
 */
record FileRangeReader(
    FileReaderFactory readerFactory, long start, long length, MemoryContext memory) {
  ConnectorPageSource createPageSource(TupleDomain<ColumnHandle> pruningPredicate) {
    return readerFactory.createPageSource(start, length, pruningPredicate, memory);
  }

  /** Throws {@link IllegalStateException} if a fallback read of this range found too few rows. */
  void checkRowCount(long expectedRowCount, long actualRowCount) {
    if (actualRowCount != expectedRowCount) {
      throw new IllegalStateException(
          "Fallback read of %s at offset %s ended early: expected %s rows, found %s"
              .formatted(readerFactory.getLocation(), start, expectedRowCount, actualRowCount));
    }
  }
}
