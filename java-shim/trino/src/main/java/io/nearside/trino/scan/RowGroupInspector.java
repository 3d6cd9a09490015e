package io.nearside.trino.scan;

import io.airlift.log.Logger;
import io.nearside.bridge.scan.ScanStep;
import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;

/**
 * Executes the scan steps that only inspect row groups and return no rows. Their results are
 * optimizations, so a failure is logged and ignored.
 */
record RowGroupInspector(SplitScan scan, FileReaderFactory readerFactory) {
  private static final Logger log = Logger.get(RowGroupInspector.class);

  /** Passes the layouts of the row groups in the range of {@code step} to the native scan. */
  void listRowGroups(ScanStep step) {
    try {
      scan.setRowGroups(readerFactory.listRowGroups(step.getStart(), step.getLength()));
    } catch (IOException | RuntimeException e) {
      log.debug(
          e,
          "Cannot list the row groups of %s at offset %s; they will not be cached",
          readerFactory.getLocation(),
          step.getStart());
    }
  }

  /**
   * Makes the native scan skip the range of {@code step} if {@code pruningPredicate} prunes all of
   * it.
   */
  void probeRowGroups(ScanStep step, TupleDomain<ColumnHandle> pruningPredicate) {
    try (ConnectorPageSource probe =
        readerFactory.createPageSource(
            step.getStart(), step.getLength(), pruningPredicate, MemoryContext.NO_LIMIT)) {
      if (probe.getNextSourcePage() == null && probe.isFinished()) {
        scan.skipRowGroupBatch();
      }
    } catch (IOException | RuntimeException e) {
      log.debug(
          e,
          "Cannot probe the row groups of %s at offset %s; they will be read",
          readerFactory.getLocation(),
          step.getStart());
    }
  }
}
