package io.nearside.trino.scan;

import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.predicate.TupleDomain;

/** Passes a dynamic filter's predicate to the native scan each time that the predicate changes. */
final class DynamicFilterUpdater {
  private final SplitScan scan;
  private final ScanColumns columns;
  private final DynamicFilter filter;
  private TupleDomain<ColumnHandle> appliedPredicate = TupleDomain.all();
  private boolean isComplete;

  DynamicFilterUpdater(SplitScan scan, ScanColumns columns, DynamicFilter filter) {
    this.scan = scan;
    this.columns = columns;
    this.filter = filter;
  }

  @SuppressWarnings("ReferenceEquality") // Comparing the values would cost as much as passing them.
  void updateFilters() {
    if (isComplete) {
      return;
    }
    // Read isComplete() before the predicate, so that the final change is not missed.
    isComplete = filter.isComplete();
    TupleDomain<ColumnHandle> currentPredicate = filter.getCurrentPredicate();
    if (currentPredicate != appliedPredicate) {
      scan.setDynamicFilters(ScanColumns.toFilters(columns.toDomains(currentPredicate)));
      appliedPredicate = currentPredicate;
    }
  }
}
