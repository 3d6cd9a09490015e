package io.nearside.presto.scan;

import com.facebook.presto.common.Page;
import com.facebook.presto.common.RuntimeStats;
import com.facebook.presto.spi.ConnectorPageSource;
import io.nearside.presto.filesystem.SplitCompletion;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** Forwards to a Hive page source, and tells a {@link SplitCompletion} whether it finished. */
final class NearsidePageSource implements ConnectorPageSource {
  private final ConnectorPageSource delegate;
  private final SplitCompletion completion;

  /** A Hive page source closes itself on failure, after which {@code isFinished} returns true. */
  private boolean hasFailed;

  NearsidePageSource(ConnectorPageSource delegate, SplitCompletion completion) {
    this.delegate = delegate;
    this.completion = completion;
  }

  @Override
  public Page getNextPage() {
    try {
      return delegate.getNextPage();
    } catch (RuntimeException | Error e) {
      hasFailed = true;
      throw e;
    }
  }

  @Override
  public void close() throws IOException {
    try (SplitCompletion splitCompletion = completion) {
      if (!hasFailed && delegate.isFinished()) {
        splitCompletion.markComplete();
      }
      delegate.close();
    }
  }

  @Override
  public long getCompletedBytes() {
    return delegate.getCompletedBytes();
  }

  @Override
  public long getCompletedPositions() {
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

  @Override
  public long getSystemMemoryUsage() {
    return delegate.getSystemMemoryUsage();
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    return delegate.isBlocked();
  }

  @Override
  public RuntimeStats getRuntimeStats() {
    return delegate.getRuntimeStats();
  }
}
