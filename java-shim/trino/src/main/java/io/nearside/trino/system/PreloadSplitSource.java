package io.nearside.trino.system;

import static io.airlift.slice.SizeOf.instanceSize;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.split.NearsideSplit;
import io.nearside.trino.split.SplitAssigner;
import io.trino.spi.HostAddress;
import io.trino.spi.SplitWeight;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.DynamicFilterSnapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Pins each split of a preload to its preferred worker. The last batch has one split for each of
 * those workers, which returns that worker's result row.
 */
public final class PreloadSplitSource implements ConnectorSplitSource {
  private final ConnectorSplitSource delegate;
  private final SplitAssigner assigner;
  private final TableFormat format;
  private final Predicate<ConnectorSplit> splitFilter;
  private final Multiset<HostAddress> splitCountsByWorker = HashMultiset.create();
  private int skippedSplitCount;
  private long skippedBytes;
  private volatile boolean finished;

  /** Loads one of the table's splits. */
  public record LoadSplit(
      @JsonProperty("address") HostAddress address, @JsonProperty("split") NearsideSplit split)
      implements PinnedSplit {
    @Override
    public SplitWeight getSplitWeight() {
      return split.getSplitWeight();
    }
  }

  /** Waits until its worker has loaded {@code splitCount} splits, and returns that worker's row. */
  public record ResultSplit(
      @JsonProperty("address") HostAddress address, @JsonProperty("splits") int splitCount)
      implements PinnedSplit {}

  /** Returns the row for the splits whose preferred workers are absent. It can run on any node. */
  public record SkippedSplits(
      @JsonProperty("splits") int splitCount, @JsonProperty("bytes") long bytes)
      implements ConnectorSplit {
    @Override
    public long getRetainedSizeInBytes() {
      return instanceSize(SkippedSplits.class);
    }
  }

  PreloadSplitSource(
      ConnectorSplitSource delegate,
      SplitAssigner assigner,
      TableFormat format,
      Predicate<ConnectorSplit> splitFilter) {
    this.delegate = delegate;
    this.assigner = assigner;
    this.format = format;
    this.splitFilter = splitFilter;
  }

  @Override
  public CompletableFuture<List<ConnectorSplit>> getNextBatch(
      int maxSize, DynamicFilterSnapshot dynamicFilter) {
    return delegate.isFinished()
        ? CompletableFuture.completedFuture(createResultSplits())
        : delegate.getNextBatch(maxSize, dynamicFilter).thenApply(this::createLoadSplits);
  }

  @Override
  public boolean isFinished() {
    return finished;
  }

  @Override
  public void close() {
    try (assigner) {
      delegate.close();
    }
  }

  private synchronized List<ConnectorSplit> createLoadSplits(List<ConnectorSplit> batch) {
    List<ConnectorSplit> loadSplits = new ArrayList<>();
    for (NearsideSplit split : assigner.assignSplits(batch.stream().filter(splitFilter).toList())) {
      if (!split.isAdmitted()) {
        continue;
      }
      // The preferred worker is the last address, after any fallback worker.
      List<HostAddress> addresses = split.getAddresses();
      if (addresses.isEmpty()) {
        skippedSplitCount++;
        skippedBytes += format.getFileRange(split.getDelegate()).length();
      } else {
        splitCountsByWorker.add(addresses.getLast());
        loadSplits.add(new LoadSplit(addresses.getLast(), split));
      }
    }
    return loadSplits;
  }

  private synchronized List<ConnectorSplit> createResultSplits() {
    finished = true;
    List<ConnectorSplit> resultSplits = new ArrayList<>();
    splitCountsByWorker.forEachEntry(
        (worker, splitCount) -> resultSplits.add(new ResultSplit(worker, splitCount)));
    if (skippedSplitCount > 0) {
      resultSplits.add(new SkippedSplits(skippedSplitCount, skippedBytes));
    }
    return resultSplits;
  }
}
