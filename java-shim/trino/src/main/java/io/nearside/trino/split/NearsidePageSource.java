package io.nearside.trino.split;

import io.nearside.trino.filesystem.FileScope;
import io.nearside.trino.filesystem.SplitFiles;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import java.io.IOException;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Runs a split's page source within the split's {@link FileScope}, and adds the cache's metrics.
 */
final class NearsidePageSource implements ConnectorPageSource {
  private final ConnectorPageSource delegate;
  private final SplitFiles files;
  private final long splitBytes;
  private boolean closed;

  /**
   * A failed source closes itself and then reports that it is finished, which is not a completion.
   */
  private boolean hasFailed;

  NearsidePageSource(ConnectorPageSource delegate, SplitFiles files, long splitBytes) {
    this.delegate = delegate;
    this.files = files;
    this.splitBytes = splitBytes;
  }

  @Override
  public @Nullable SourcePage getNextSourcePage() {
    try {
      // Delete files are opened lazily, so this call also needs the scope.
      return files.callInScope(delegate::getNextSourcePage);
    } catch (RuntimeException | Error e) {
      hasFailed = true;
      throw e;
    }
  }

  @Override
  public Metrics getMetrics() {
    Metrics delegateMetrics = delegate.getMetrics();
    return delegateMetrics.getMetrics().isEmpty()
        ? files.getMetrics()
        : delegateMetrics.mergeWith(files.getMetrics());
  }

  @Override
  public void close() throws IOException {
    boolean isComplete = !closed && !hasFailed && delegate.isFinished();
    closed = true;
    try (files) {
      delegate.close();
      if (isComplete) {
        files.recordCompletion(splitBytes);
      }
    }
  }

  @Override
  public long getCompletedBytes() {
    return delegate.getCompletedBytes();
  }

  @Override
  public OptionalLong getCompletedPositions() {
    return delegate.getCompletedPositions();
  }

  @Override
  public long getReadTimeNanos() {
    return delegate.getReadTimeNanos();
  }

  @Override
  public boolean isFinished() {
    return delegate.isFinished();
  }

  @Deprecated
  @Override
  public long getMemoryUsage() {
    return delegate.getMemoryUsage();
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    return delegate.isBlocked();
  }
}
