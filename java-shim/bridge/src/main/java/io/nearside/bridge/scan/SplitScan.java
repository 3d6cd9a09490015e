package io.nearside.bridge.scan;

import static io.nearside.bridge.jni.NativeCalls.EMPTY_MESSAGE;
import static io.nearside.bridge.jni.NativeCalls.parseMessage;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.jni.NativeCalls;
import io.nearside.bridge.protocol.Protocol;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Plans one split: which rows are served from the cache, which are read, and which are cached. */
public final class SplitScan implements AutoCloseable {
  private final long handle;
  private final CachedFile file;
  private final @Nullable EvaluatorCallback evaluator;

  private SplitScan(long handle, CachedFile file, @Nullable EvaluatorCallback evaluator) {
    this.handle = handle;
    this.file = file;
    this.evaluator = evaluator;
  }

  /** Returns empty if the engine must read the split itself. The caller must close the scan. */
  public static Optional<SplitScan> open(CachedFile file, ScanRequest request) throws IOException {
    long handle =
        NativeScan.openScan(file.getCatalogHandle(), file.getHandle(), request.toByteArray());
    return handle == 0
        ? Optional.empty()
        : Optional.of(new SplitScan(handle, file, request.getEvaluator()));
  }

  /**
   * Returns the next step. Call it first, and afterwards only when a step has finished without an
   * error or a cancellation, because it publishes the fills of the previous step.
   */
  public ScanStep nextStep() {
    return new ScanStep(
        this, parseMessage(Protocol.ScanStep.parser(), NativeScan.nextStep(handle, file)));
  }

  /**
   * Ends the scan after serving has failed, and returns where the engine's reader must resume.
   * Unless {@code failure} is a {@link MemoryBudgetException}, it also suspends the catalog's
   * columns and fragments.
   */
  public ResumePosition abortServing(RuntimeException failure) {
    byte[] position = NativeScan.abortServing(handle, !(failure instanceof MemoryBudgetException));
    return new ResumePosition(parseMessage(Protocol.ResumePosition.parser(), position));
  }

  /**
   * Answers a {@link ScanStep.Kind#LIST_ROW_GROUPS} step with the row groups of its range, in
   * order.
   */
  public void setRowGroups(List<RowGroupLayout> rowGroups) {
    Protocol.ScanUpdate.RowGroups.Builder message = Protocol.ScanUpdate.RowGroups.newBuilder();
    rowGroups.forEach(rowGroup -> message.addRowGroups(rowGroup.toMessage()));
    sendUpdate(Protocol.ScanUpdate.newBuilder().setSetRowGroups(message));
  }

  /** Answers a {@link ScanStep.Kind#PROBE} step whose range has no matching rows. */
  public void skipRowGroupBatch() {
    sendUpdate(Protocol.ScanUpdate.newBuilder().setSkipRowGroupBatch(EMPTY_MESSAGE));
  }

  /**
   * Reports a page of any step after the engine has finished with it.
   *
   * @param columnBytes for each column, the file bytes that were read to load it, or a negative
   *     number if the engine did not request it
   * @param otherBytes the file bytes that were read to reach the page
   */
  public void recordPage(int rowCount, long[] columnBytes, long otherBytes) {
    NativeScan.recordPage(handle, rowCount, columnBytes, otherBytes);
  }

  /** Reports how many bytes the engine's reader read in the step that is ending. */
  public void recordReadBytes(long readBytes) {
    sendUpdate(Protocol.ScanUpdate.newBuilder().setRecordReadBytes(readBytes));
  }

  /** Reports that the engine's reader reads the rest of the current step again, without fills. */
  public void recordFallbackRead() {
    sendUpdate(Protocol.ScanUpdate.newBuilder().setRecordFallbackRead(EMPTY_MESSAGE));
  }

  /**
   * Returns the file bytes that the split has read or been served for so far. It never decreases.
   */
  public long getPhysicalInputBytes() {
    return NativeScan.getPhysicalInputBytes(handle);
  }

  /**
   * Replaces the dynamic filters. They apply to served rows and never to the rows that are cached.
   */
  public void setDynamicFilters(Map<Integer, ColumnFilter> filtersByColumn) {
    sendUpdate(
        Protocol.ScanUpdate.newBuilder()
            .setSetDynamicFilters(ColumnFilter.toMessage(filtersByColumn)));
  }

  /**
   * Moves to the next page. Returns its row count, which may be zero, or -1 at the end of the step.
   */
  public int advancePage() {
    return NativeScan.advancePage(handle, evaluator);
  }

  /** Narrows the current page to {@code positions}, which must be strictly ascending. */
  public void selectPageRows(int[] positions) {
    NativeScan.selectPageRows(handle, positions, 0, positions.length);
  }

  /** Returns the number of rows of the current step to which the filters have been applied. */
  public int getScannedRowCount() {
    return NativeScan.getScannedRowCount(handle);
  }

  public ServedColumn getServedColumn(int columnIndex) {
    return new ServedColumn(handle, columnIndex);
  }

  public ColumnInput getColumnInput(int columnIndex) {
    return new ColumnInput(handle, columnIndex);
  }

  /**
   * Returns the indexes of the rows that may pass the request's filters. The filtered columns must
   * have been written to their {@link ColumnInput}.
   */
  public int[] selectRows(int rowCount) {
    return NativeScan.selectRows(handle, rowCount);
  }

  /**
   * Returns the indexes of the rows that the fragment fill takes. The rows must lie within the
   * request's filters, and {@link ScanStep#getConjunctColumnIndexes} must have been written to
   * their {@link ColumnInput}.
   */
  public int[] selectFragmentRows(int rowCount) {
    return NativeScan.selectFragmentRows(handle, rowCount);
  }

  /** Returns a report for each conjunct of the request. The counts are cumulative. */
  public List<ConjunctReport> getConjunctReports() {
    return parseMessage(Protocol.ScanReport.parser(), NativeScan.getScanReport(handle))
        .getConjunctsList()
        .stream()
        .map(ConjunctReport::new)
        .collect(Collectors.toList());
  }

  /** Discards the fills that have not been published. */
  @Override
  public void close() {
    NativeCalls.releaseHandle(handle);
  }

  boolean appendToFill(Protocol.FillKind kind, int rowCount) {
    return NativeScan.appendToFill(handle, kind.getNumber(), rowCount);
  }

  void sendUpdate(Protocol.ScanUpdate.Builder update) {
    NativeScan.updateScan(handle, file, update.build().toByteArray());
  }
}
