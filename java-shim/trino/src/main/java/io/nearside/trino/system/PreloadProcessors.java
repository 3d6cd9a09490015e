package io.nearside.trino.system;

import static io.trino.spi.function.table.TableFunctionProcessorState.Finished.FINISHED;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import io.nearside.trino.split.NearsideSplit;
import io.nearside.trino.system.PreloadSplitSource.LoadSplit;
import io.nearside.trino.system.PreloadSplitSource.ResultSplit;
import io.nearside.trino.system.PreloadSplitSource.SkippedSplits;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.function.table.TableFunctionProcessorState;
import io.trino.spi.function.table.TableFunctionProcessorState.Blocked;
import io.trino.spi.function.table.TableFunctionProcessorState.Processed;
import io.trino.spi.function.table.TableFunctionSplitProcessor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/** Creates the processors for the splits of preloads, on a worker. */
final class PreloadProcessors {
  /** Delays the next check of a preload that is still in progress. */
  private static final Executor POLL_EXECUTOR =
      CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS);

  private static final Processed NO_ROWS =
      Processed.produced(PreloadResult.SCHEMA.toPage(List.of()));

  private final String nodeId;

  /** Entries expire, because the entry of a failed preload is never removed. */
  private final LoadingCache<String, PreloadProgress> progressById =
      CacheBuilder.newBuilder()
          .expireAfterAccess(Duration.ofHours(6))
          .build(CacheLoader.from(PreloadProgress::new));

  PreloadProcessors(String nodeId) {
    this.nodeId = nodeId;
  }

  /** {@code opener} opens one of the table's splits through the cache. */
  TableFunctionSplitProcessor createProcessor(
      PreloadFunction.Handle handle,
      ConnectorSplit split,
      Function<NearsideSplit, ConnectorPageSource> opener) {
    return switch (split) {
      case LoadSplit load ->
          new LoadProcessor(opener.apply(load.split()), progressById.getUnchecked(handle.id()));
      case ResultSplit result ->
          new ResultProcessor(() -> pollResult(handle.id(), result.splitCount()));
      case SkippedSplits skipped ->
          new ResultProcessor(() ->
              Optional.of(new PreloadResult(null, skipped.splitCount(), 0, skipped.bytes(), 0)));
      default -> throw new IllegalArgumentException("Unexpected split for cache_preload: " + split);
    };
  }

  private Optional<PreloadResult> pollResult(String preloadId, int expectedSplitCount) {
    PreloadProgress progress = progressById.getUnchecked(preloadId);
    if (!progress.isComplete(expectedSplitCount)) {
      return Optional.empty();
    }
    progressById.invalidate(preloadId);
    return Optional.of(progress.toResult(nodeId));
  }

  /** Reads one page on each call, so that the engine can yield the thread or cancel the query. */
  private static final class LoadProcessor implements TableFunctionSplitProcessor {
    private final ConnectorPageSource source;
    private final PreloadProgress progress;
    private boolean closed;

    LoadProcessor(ConnectorPageSource source, PreloadProgress progress) {
      this.source = source;
      this.progress = progress;
      progress.recordSplitStarted();
    }

    @Override
    public TableFunctionProcessorState process() {
      if (source.isFinished()) {
        close();
        return FINISHED;
      }
      SourcePage page = source.getNextSourcePage();
      if (page != null) {
        // Load every block, because a file reader fetches a column only when it is requested.
        page.getPage();
      }
      return NO_ROWS;
    }

    @Override
    public void close() {
      if (closed) {
        return;
      }
      closed = true;
      try {
        source.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } finally {
        progress.recordSplitFinished(source.getMetrics());
      }
    }
  }

  /** Polls until a result is available, and returns it as one row. */
  private static final class ResultProcessor implements TableFunctionSplitProcessor {
    private final Supplier<Optional<PreloadResult>> resultSupplier;
    private boolean hasReturnedResult;

    ResultProcessor(Supplier<Optional<PreloadResult>> resultSupplier) {
      this.resultSupplier = resultSupplier;
    }

    @Override
    public TableFunctionProcessorState process() {
      if (hasReturnedResult) {
        return FINISHED;
      }
      Optional<PreloadResult> result = resultSupplier.get();
      hasReturnedResult = result.isPresent();
      return result.isPresent()
          ? Processed.produced(result.get().toPage())
          : Blocked.blocked(CompletableFuture.runAsync(() -> {}, POLL_EXECUTOR));
    }
  }
}
