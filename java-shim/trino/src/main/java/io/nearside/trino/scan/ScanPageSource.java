package io.nearside.trino.scan;

import static io.nearside.bridge.scan.Fill.Kind.FRAGMENT;
import static io.trino.plugin.base.util.Closables.closeAllSuppress;

import com.google.common.collect.Sets;
import io.airlift.log.Logger;
import io.nearside.bridge.scan.Fill;
import io.nearside.bridge.scan.MemoryBudgetException;
import io.nearside.bridge.scan.ScanStep;
import io.nearside.bridge.scan.SplitScan;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import io.trino.spi.predicate.TupleDomain;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Executes the steps that the native scan plans for a split. Each step has its own page source. */
final class ScanPageSource extends SequentialPageSource {
  private static final Logger log = Logger.get(ScanPageSource.class);

  private final SplitScan scan;
  private final FileReaderFactory readerFactory;
  private final ScanColumns columns;
  private final SplitPredicates predicates;
  private final MemoryContext memory;
  private final PageFills fills;
  private final DynamicFilterUpdater dynamicFilters;
  private final ColumnRequestHistory requestHistory;
  private final PageTracker pages;
  private final RowGroupInspector inspector;

  /** Null unless the current step reads the file. */
  private @Nullable FileRead fileRead;

  /** Shared by consecutive steps that serve cached rows, so that they reuse their dictionaries. */
  private @Nullable ServedColumns servedColumns;

  /** Set when serving fails. It replaces the remaining steps. */
  private @Nullable FallbackReader fallbackReader;

  private long finalCompletedBytes;
  private Metrics filterMetrics = Metrics.EMPTY;
  private boolean closed;

  /** The state of a step that uses the delegate's file reader. */
  private static final class FileRead {
    final ScanStep step;
    final TupleDomain<ColumnHandle> pruningPredicate;
    final @Nullable SpeculativeReader speculativeReader;
    long returnedRowCount;

    FileRead(
        ScanStep step,
        TupleDomain<ColumnHandle> pruningPredicate,
        @Nullable SpeculativeReader speculativeReader) {
      this.step = step;
      this.pruningPredicate = pruningPredicate;
      this.speculativeReader = speculativeReader;
    }
  }

  ScanPageSource(
      SplitScan scan,
      FileReaderFactory readerFactory,
      ScanColumns columns,
      SplitPredicates predicates,
      MemoryContext memory) {
    this.scan = scan;
    this.readerFactory = readerFactory;
    this.columns = columns;
    this.predicates = predicates;
    this.memory = memory;
    fills = new PageFills(scan, columns, predicates.staticDomains());
    dynamicFilters = new DynamicFilterUpdater(scan, columns, predicates.dynamicFilter());
    requestHistory = new ColumnRequestHistory(columns.getChannelCount());
    pages =
        new PageTracker(
            scan, columns.getChannelCount(), requestHistory, () -> source.getCompletedBytes());
    inspector = new RowGroupInspector(scan, readerFactory);
  }

  @Override
  public @Nullable SourcePage getNextSourcePage() {
    try {
      while (!closed) {
        finishPreviousPage();
        if (source.isFinished()) {
          finishStep();
          beginNextStep();
          continue;
        }
        SourcePage page = readPage();
        if (page != null || !source.isFinished()) {
          return page;
        }
      }
      return null;
    } catch (RuntimeException | Error e) {
      // A failed reader reports that it is finished. Close now, so that its step never counts as
      // complete and its partial fills are never published.
      closeAllSuppress(e, this);
      throw e;
    }
  }

  /**
   * Returns the bytes that the delegate would have read for this query, also if rows are served.
   */
  @Override
  public long getCompletedBytes() {
    return closed ? finalCompletedBytes : scan.getPhysicalInputBytes();
  }

  /** The filter's metrics are included after {@link #close}, because this runs for every page. */
  @Override
  public Metrics getMetrics() {
    return filterMetrics.getMetrics().isEmpty()
        ? super.getMetrics()
        : super.getMetrics().mergeWith(filterMetrics);
  }

  @Override
  public boolean isFinished() {
    return closed;
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    try (scan) {
      try {
        pages.reportPage();
        finalCompletedBytes = scan.getPhysicalInputBytes();
        filterMetrics = predicates.expressionFilter().getMetrics(scan);
      } finally {
        closed = true;
        closeStep();
      }
    }
  }

  private void beginNextStep() {
    if (fallbackReader != null) {
      FallbackReader reader = fallbackReader;
      fallbackReader = null;
      resumeScan(reader::readRemainingRows);
      return;
    }
    ScanStep step = scan.nextStep();
    fills.beginStep(step);
    if (step.getKind() != ScanStep.Kind.SERVE) {
      servedColumns = null;
    }
    switch (step.getKind()) {
      case DONE -> close();
      case LIST_ROW_GROUPS -> inspector.listRowGroups(step);
      case PROBE ->
          inspector.probeRowGroups(
              step,
              fills.isActive(FRAGMENT) ? getStaticPredicate() : predicates.pruningPredicate());
      case READ, FILL -> beginFileRead(step);
      case RESUME -> resumeStep(step, TupleDomain.all(), step.getServedRowCount());
      case SERVE -> {
        servedColumns = servedColumns == null ? new ServedColumns(scan, columns) : servedColumns;
        source =
            new ServedPageSource(scan, servedColumns, dynamicFilters, memory, this::beginFallback);
      }
    }
  }

  private void beginFileRead(ScanStep step) {
    if (step.getSpeculation() == ScanStep.Speculation.NONE) {
      // A fragment serves later queries, so only the domains in its key may prune its rows.
      if (fills.isActive(FRAGMENT)
          && !predicates.pruningPredicate().contains(getStaticPredicate())) {
        fills.abortFill(FRAGMENT, Fill.AbortReason.BLOCK_NOT_LOADED);
      }
      openFileReader(new FileRead(step, predicates.pruningPredicate(), null), memory);
      return;
    }
    SpeculativeReader speculativeReader =
        new SpeculativeReader(
            FillHeapBudget.SHARED,
            step,
            Sets.union(
                predicates.staticDomains().keySet(), Set.copyOf(step.getConjunctColumnIndexes())),
            readerFactory.getSettings());
    FileRead read =
        new FileRead(
            step,
            step.getKind() == ScanStep.Kind.FILL ? TupleDomain.all() : getStaticPredicate(),
            speculativeReader);
    try {
      dynamicFilters.updateFilters();
      openFileReader(read, speculativeReader.getMemory());
    } catch (RuntimeException e) {
      resumeWithoutFills(read, e);
    }
  }

  private void openFileReader(FileRead read, MemoryContext readerMemory) {
    fileRead = read;
    source =
        readerFactory.createPageSource(
            read.step.getStart(), read.step.getLength(), read.pruningPredicate, readerMemory);
    pages.recordReaderOpened();
  }

  private void finishStep() {
    if (fileRead != null) {
      scan.recordReadBytes(source.getCompletedBytes());
    }
    closeStep();
  }

  private void closeStep() {
    FileRead read = fileRead;
    fileRead = null;
    pages.recordSourceClosed();
    try {
      closeSource();
    } finally {
      if (read != null && read.speculativeReader != null) {
        read.speculativeReader.getMemory().setBytes(0);
      }
    }
    memory.setBytes(0);
  }

  private @Nullable SourcePage readPage() {
    FileRead read = fileRead;
    if (read == null || read.speculativeReader == null) {
      TrackedPage page = pages.trackPage(source.getNextSourcePage());
      return page == null ? null : page.toEnginePage(fills.isAnyActive());
    }
    try {
      return readSpeculativePage(read, read.speculativeReader);
    } catch (RuntimeException e) {
      resumeWithoutFills(read, e);
      return null;
    }
  }

  /**
   * The fills load their blocks first, so that their errors and oversized blocks never reach the
   * engine.
   */
  private @Nullable SourcePage readSpeculativePage(FileRead read, SpeculativeReader reader) {
    TrackedPage page = pages.trackPage(source.getNextSourcePage());
    reader.checkMemory();
    if (page == null) {
      return null;
    }
    boolean mayMatch = fills.appendSpeculativePage(page, reader);
    read.returnedRowCount += page.getRowCount();
    // A FILL step prunes nothing. Omit a page that the delegate's reader might have pruned.
    return mayMatch || read.step.getKind() != ScanStep.Kind.FILL
        ? page.toEnginePage(/* isNeededByFills= */ false)
        : null;
  }

  private void finishPreviousPage() {
    TrackedPage page = pages.getCurrentPage();
    if (page != null && (fileRead == null || fileRead.speculativeReader == null)) {
      // The native scan bounds the size of every block of a served page, so loading one is safe.
      fills.appendConsumedPage(page, /* mayLoadAnyBlock= */ fileRead == null);
    }
    pages.reportPage();
  }

  /** Handles a failure to serve cached rows. Repeated calls for one page return the same reader. */
  private FallbackReader beginFallback(RuntimeException failure) {
    if (fallbackReader == null) {
      String message =
          "Cannot serve a split of %s from the cache; reading the file instead"
              .formatted(readerFactory.getLocation());
      if (failure instanceof MemoryBudgetException) {
        log.debug(failure, "%s", message);
      } else {
        log.warn(failure, "%s", message);
      }
      fills.abortAllFills(Fill.AbortReason.FAILED);
      fallbackReader =
          new FallbackReader(
              scan.abortServing(failure),
              readerFactory,
              columns,
              predicates.staticDomains(),
              requestHistory,
              memory);
    }
    return fallbackReader;
  }

  /**
   * Handles the failure of a speculative read. It must not fail the query, because it may concern
   * rows or columns that the query alone would not read.
   */
  private void resumeWithoutFills(FileRead failedRead, RuntimeException failure) {
    log.debug(
        failure, "Speculative read of %s failed; aborting the fills", readerFactory.getLocation());
    fills.abortAllFills(Fill.AbortReason.FAILED);
    pages.clearPage();
    try {
      closeStep();
    } catch (RuntimeException e) {
      log.debug(e, "Cannot close the speculative reader of %s", readerFactory.getLocation());
    }
    resumeStep(failedRead.step, failedRead.pruningPredicate, failedRead.returnedRowCount);
  }

  private void resumeStep(
      ScanStep step, TupleDomain<ColumnHandle> failedPruningPredicate, long returnedRowCount) {
    FileRangeReader range =
        new FileRangeReader(readerFactory, step.getStart(), step.getLength(), memory);
    resumeScan(predicate ->
        new ResumedPageSource(
            range, failedPruningPredicate, returnedRowCount, columns, predicate, requestHistory));
  }

  /** {@code sourceFactory} receives the predicate that selects the rows that the query needs. */
  private void resumeScan(Function<TupleDomain<ColumnHandle>, ConnectorPageSource> sourceFactory) {
    scan.recordFallbackRead();
    TupleDomain<ColumnHandle> predicate =
        predicates.pruningPredicate().intersect(getStaticPredicate());
    if (!predicate.isNone()) {
      source = sourceFactory.apply(predicate);
    }
  }

  private TupleDomain<ColumnHandle> getStaticPredicate() {
    return columns.toPredicate(predicates.staticDomains());
  }
}
