package io.nearside.trino.split;

import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.DynamicFilterSnapshot;
import io.trino.spi.metrics.Metrics;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Passes each batch of the delegate's splits through a {@link SplitAssigner}, and attaches the
 * scan's filter hint.
 */
record NearsideSplitSource(
    ConnectorSplitSource delegate,
    SplitAssigner assigner,
    boolean isSampled,
    Optional<byte[]> filterHint)
    implements ConnectorSplitSource {
  @Override
  public CompletableFuture<List<ConnectorSplit>> getNextBatch(
      int maxSize, DynamicFilterSnapshot dynamicFilter) {
    return delegate
        .getNextBatch(maxSize, dynamicFilter)
        .thenApply(splits -> attachFilterHint(assigner.prepareBatch(splits, isSampled)));
  }

  private List<ConnectorSplit> attachFilterHint(List<ConnectorSplit> splits) {
    if (filterHint.isEmpty()) {
      return splits;
    }
    return splits.stream()
        .<ConnectorSplit>map(split ->
            split instanceof SplitBundle bundle
                ? bundle.withFilterHint(filterHint.get())
                : ((NearsideSplit) split).withFilterHint(filterHint.get()))
        .toList();
  }

  @Override
  public void close() {
    assigner.close();
    delegate.close();
  }

  @Override
  public boolean isFinished() {
    return delegate.isFinished();
  }

  @Override
  public Optional<List<Object>> getTableExecuteSplitsInfo() {
    return delegate.getTableExecuteSplitsInfo();
  }

  @Override
  public long getRequestedDynamicFilterWaitTimeoutMillis() {
    return delegate.getRequestedDynamicFilterWaitTimeoutMillis();
  }

  @Override
  public Metrics getMetrics() {
    return delegate.getMetrics();
  }
}
