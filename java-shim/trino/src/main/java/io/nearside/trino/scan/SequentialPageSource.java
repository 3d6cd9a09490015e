package io.nearside.trino.scan;

import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.EmptyPageSource;
import io.trino.spi.metrics.Metrics;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.OptionalLong;

/** Reads a sequence of page sources, and reports the sums of their statistics. */
public abstract class SequentialPageSource implements ConnectorPageSource {
  /** The current page source. It is an empty page source between two elements of the sequence. */
  protected ConnectorPageSource source = new EmptyPageSource();

  // The totals of the page sources that have been closed.
  private long completedBytes;
  private long completedPositions;
  private long readTimeNanos;
  private Metrics metrics = Metrics.EMPTY;

  /** Adds the statistics of {@link #source} to the totals, and closes it. */
  protected final void closeSource() {
    completedBytes = getCompletedBytes();
    completedPositions = getCompletedPositions().orElseThrow();
    readTimeNanos = getReadTimeNanos();
    metrics = mergeMetrics();
    try (var _ = source) {
      source = new EmptyPageSource();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public long getCompletedBytes() {
    return completedBytes + source.getCompletedBytes();
  }

  @Override
  public final OptionalLong getCompletedPositions() {
    return OptionalLong.of(completedPositions + getSourceCompletedPositions());
  }

  @Override
  public final long getReadTimeNanos() {
    return readTimeNanos + source.getReadTimeNanos();
  }

  @Override
  public Metrics getMetrics() {
    return mergeMetrics();
  }

  /** Returns the number of rows that {@link #source} has processed. */
  protected long getSourceCompletedPositions() {
    return source.getCompletedPositions().orElse(0);
  }

  private Metrics mergeMetrics() {
    Metrics sourceMetrics = source.getMetrics();
    return metrics.getMetrics().isEmpty() ? sourceMetrics : metrics.mergeWith(sourceMetrics);
  }
}
