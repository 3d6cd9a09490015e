package io.nearside.trino.split;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.FileRange;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableScan;
import io.trino.spi.HostAddress;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Wraps the splits of one scan with their cache decisions and placements. This class is
 * thread-safe.
 */
public final class SplitAssigner implements AutoCloseable {
  private final TableFormat format;
  private final TableScan tableScan;
  private final CoordinatorScan<HostAddress> scan;
  private final boolean mayBundle;

  public SplitAssigner(
      TableFormat format,
      CatalogCache catalog,
      ConnectorSession session,
      TableScan tableScan,
      CacheMode cacheMode) {
    this.format = format;
    this.tableScan = tableScan;
    AccessMode accessMode = catalog.storageAccess().getAccessMode(session.getIdentity());
    // Access checks are remote reads, which a bundle would perform sequentially.
    mayBundle = accessMode == AccessMode.CATALOG && !tableScan.isBucketed();
    scan = catalog.getSplitPlacer().beginScan(tableScan.description(), cacheMode, accessMode);
  }

  /** See {@link CoordinatorScan#isCacheable}. */
  public boolean isCacheable() {
    return scan.isCacheable();
  }

  /** Wraps {@code splits} in order. Returns an empty list after {@link #close}. */
  public synchronized List<NearsideSplit> assignSplits(List<ConnectorSplit> splits) {
    List<SplitAssignment<HostAddress>> assignments =
        scan.assignSplits(
            splits.stream().map(this::describeSplit).toList(), tableScan.partitionTags());
    return IntStream.range(0, assignments.size())
        .mapToObj(index ->
            new NearsideSplit(splits.get(index), tableScan.tableIdentity(), assignments.get(index)))
        .toList();
  }

  /**
   * Wraps, orders and bundles a batch for the scheduler.
   *
   * @param isSampled if true, no bundles are created, because {@code TABLESAMPLE SYSTEM} would
   *     select or skip each bundle as a whole
   */
  List<ConnectorSplit> prepareBatch(List<ConnectorSplit> splits, boolean isSampled) {
    List<NearsideSplit> sortedSplits =
        assignSplits(splits).stream()
            .sorted(Comparator.comparing(NearsideSplit::hasFallbackWorker))
            .toList();
    return mayBundle && !isSampled
        ? SplitBundle.bundleSplits(sortedSplits)
        : List.copyOf(sortedSplits);
  }

  @Override
  public void close() {
    scan.close();
  }

  private SplitDescription describeSplit(ConnectorSplit split) {
    FileRange range = format.getFileRange(split);
    return new SplitDescription(
            range.uri(),
            range.start(),
            range.length(),
            tableScan.partitionNameBySplit().apply(split))
        .setColumnar(format.isColumnar(split))
        .setMovable(split.isRemotelyAccessible());
  }
}
