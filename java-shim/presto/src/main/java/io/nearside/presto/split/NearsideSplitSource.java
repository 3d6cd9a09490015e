package io.nearside.presto.split;

import static com.facebook.presto.hive.HiveStorageFormat.DWRF;
import static com.facebook.presto.hive.HiveStorageFormat.ORC;
import static com.facebook.presto.hive.HiveStorageFormat.PARQUET;
import static com.facebook.presto.spi.schedule.NodeSelectionStrategy.SOFT_AFFINITY;
import static io.nearside.presto.catalog.NearsideSessionProperties.getCacheMode;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import com.facebook.presto.hive.BaseHiveColumnHandle.ColumnType;
import com.facebook.presto.hive.HiveColumnHandle;
import com.facebook.presto.hive.HiveFileSplit;
import com.facebook.presto.hive.HiveSplit;
import com.facebook.presto.hive.HiveTableLayoutHandle;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.ConnectorSplitSource;
import com.facebook.presto.spi.HostAddress;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.connector.ConnectorPartitionHandle;
import com.google.common.collect.ImmutableSet;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.metadata.TransactionMetastore;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Wraps each split of a Hive split source in a {@link NearsideSplit}. */
final class NearsideSplitSource implements ConnectorSplitSource {
  private static final Set<String> COLUMNAR_SERDES =
      ImmutableSet.of(ORC.getSerDe(), DWRF.getSerDe(), PARQUET.getSerDe());

  private final ConnectorSplitSource delegate;
  private final AccessMode accessMode;
  private final CoordinatorScan<HostAddress> scan;
  private final PartitionTags partitionTags;

  NearsideSplitSource(
      ConnectorSplitSource delegate,
      CatalogCache catalog,
      ConnectorSession session,
      HiveTableLayoutHandle layout,
      TransactionMetastore metastore) {
    this.delegate = delegate;
    accessMode = catalog.getAccessMode(session);
    scan =
        catalog
            .getConnectorCache()
            .getSplitPlacer()
            .beginScan(
                describeScan(layout).setUser(session.getUser()), getCacheMode(session), accessMode);
    partitionTags =
        scan.isCacheable() ? new MetastorePartitionTags(metastore, layout) : PartitionTags.NONE;
  }

  @Override
  public CompletableFuture<ConnectorSplitBatch> getNextBatch(
      ConnectorPartitionHandle partitionHandle, int maxSize) {
    return delegate
        .getNextBatch(partitionHandle, maxSize)
        .thenApply(batch ->
            new ConnectorSplitBatch(wrapSplits(batch.getSplits()), batch.isNoMoreSplits()));
  }

  @Override
  public void rewind(ConnectorPartitionHandle partitionHandle) {
    delegate.rewind(partitionHandle);
  }

  @Override
  public boolean isFinished() {
    return delegate.isFinished();
  }

  @Override
  public void close() {
    scan.close();
    delegate.close();
  }

  private List<ConnectorSplit> wrapSplits(List<ConnectorSplit> splits) {
    List<SplitAssignment<HostAddress>> assignments =
        scan.assignSplits(
            splits.stream().map(split -> describeSplit((HiveSplit) split)).collect(toList()),
            partitionTags);
    // There are no assignments for a batch that completes after close().
    List<ConnectorSplit> nearsideSplits = new ArrayList<>(assignments.size());
    for (int index = 0; index < assignments.size(); index++) {
      HiveSplit split = (HiveSplit) splits.get(index);
      SplitAssignment<HostAddress> assignment = assignments.get(index);
      String fileVersion =
          mayUsePrestoCaches(split, assignment) ? formatFileVersion(split, assignment) : "";
      nearsideSplits.add(new NearsideSplit(split, assignment, fileVersion));
    }
    return nearsideSplits;
  }

  /** Returns whether the split may use Presto's fragment result and file metadata caches. */
  private boolean mayUsePrestoCaches(HiveSplit split, SplitAssignment<HostAddress> assignment) {
    return scan.isCacheable()
        // A hit in those caches opens no file, so it would skip the access check.
        && accessMode != AccessMode.USER
        // Presto writes fragment results to disk.
        && !assignment.isMemoryOnly()
        // A custom split also reads files whose versions are unknown, such as Hudi's log files.
        && split.getFileSplit().getCustomSplitInfo().isEmpty()
        && assignment.hasMinFileAge();
  }

  private static String formatFileVersion(HiveSplit split, SplitAssignment<?> assignment) {
    HiveFileSplit file = split.getFileSplit();
    long epoch = assignment.getEpoch();
    return "version " + file.getFileSize() + "-" + file.getFileModifiedTime() + "-" + epoch;
  }

  private static SplitDescription describeSplit(HiveSplit split) {
    HiveFileSplit file = split.getFileSplit();
    String serde = split.getStorage().getStorageFormat().getSerDeNullable();
    return new SplitDescription(
            file.getPath(),
            file.getStart(),
            file.getLength(),
            NearsideSplit.getPartitionName(split))
        .setColumnar(COLUMNAR_SERDES.contains(serde))
        .setMovable(split.getNodeSelectionStrategy() == SOFT_AFFINITY)
        .setFileModifiedMillis(file.getFileModifiedTime());
  }

  private static ScanDescription describeScan(HiveTableLayoutHandle layout) {
    SchemaTableName table = layout.getSchemaTableName();
    ScanDescription description =
        new ScanDescription(
                table.getSchemaName(), table.getTableName(), layout.getTableParameters())
            .setExpectedSize(0, layout.getPartitions().map(List::size).orElse(0));
    layout
        .getRequestedColumns()
        .ifPresent(columns ->
            description.setColumns(
                columns.stream()
                    .filter(column -> column.getColumnType() == ColumnType.REGULAR)
                    .map(HiveColumnHandle::getName)
                    .collect(toSet()),
                layout.getDataColumns().size()));
    return description;
  }
}
