package io.nearside.trino.split;

import io.nearside.trino.scan.SequentialPageSource;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads the splits of a {@link SplitBundle} in order, and opens each when the previous one
 * finishes.
 */
final class BundlePageSource extends SequentialPageSource {
  private final Iterator<NearsideSplit> splits;
  private final Function<NearsideSplit, ConnectorPageSource> opener;
  private long returnedRowCount;
  private boolean closed;

  BundlePageSource(SplitBundle bundle, Function<NearsideSplit, ConnectorPageSource> opener) {
    splits = bundle.splits().iterator();
    this.opener = opener;
  }

  @Override
  public @Nullable SourcePage getNextSourcePage() {
    while (!closed) {
      SourcePage page = source.isFinished() ? null : source.getNextSourcePage();
      if (page != null || !source.isFinished()) {
        returnedRowCount += page == null ? 0 : page.getPositionCount();
        return page;
      }
      closeSource();
      returnedRowCount = 0;
      closed = !splits.hasNext();
      source = closed ? source : opener.apply(splits.next());
    }
    return null;
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    return source.isBlocked();
  }

  @Override
  public boolean isFinished() {
    return closed;
  }

  @Override
  public void close() {
    closed = true;
    closeSource();
    returnedRowCount = 0;
  }

  /**
   * Returns metrics only after the last split. The engine calls this after every page, and merging
   * the metrics would cost more than producing the page.
   */
  @Override
  public Metrics getMetrics() {
    return closed ? super.getMetrics() : Metrics.EMPTY;
  }

  /** If the source does not count its rows, returns the rows of its pages, as the engine would. */
  @Override
  protected long getSourceCompletedPositions() {
    return source.getCompletedPositions().orElse(returnedRowCount);
  }
}
