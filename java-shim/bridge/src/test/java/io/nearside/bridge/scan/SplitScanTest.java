package io.nearside.bridge.scan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonList;
import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.WorkerSplit;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs scans of one row group, whose columns are the row number and a string. */
@Timeout(120)
final class SplitScanTest {
  private static final int ROW_COUNT = 100;
  private static final int FILE_BYTES = 1000;
  private static final int NUMBER_COLUMN = 0;
  private static final int STRING_COLUMN = 1;

  private final InMemoryRemoteFile remote = new InMemoryRemoteFile(FILE_BYTES);
  private NearsideCache cache;
  private CachedFile file;

  @BeforeEach
  void openFileWithFilledColumns() throws Exception {
    cache = NearsideCache.open(new CacheSettings("test", "").setMemoryBytes(64 << 20));
    file = openFileInFillMode("test://filled");
    try (SplitScan scan = openScan(file, emptyMap())) {
      Fill fill = advanceToFill(scan);
      writeRows(scan);
      assertThat(fill.appendRows(ROW_COUNT)).isTrue();
      scan.recordPage(ROW_COUNT, new long[] {400, 400}, 0);
      scan.recordReadBytes(800);
      assertThat(scan.nextStep().getKind()).isEqualTo(ScanStep.Kind.DONE);
    }
    assertThat(cache.getStatistics()).containsEntry("column_fills", 1L);
  }

  @AfterEach
  void closeCache() throws IOException {
    file.close();
    cache.close();
  }

  @Test
  void servedPageHasTheRowsThatPassStaticAndDynamicFilters() throws IOException {
    try (SplitScan scan = openScan(file, createNumberFilter(null, 13L))) {
      assertThat(scan.nextStep().getKind()).isEqualTo(ScanStep.Kind.SERVE);
      scan.setDynamicFilters(createNumberFilter(10L, null));
      assertThat(scan.advancePage()).isEqualTo(3);
      assertThat(scan.getScannedRowCount()).isEqualTo(ROW_COUNT);

      ServedColumn numbers = scan.getServedColumn(NUMBER_COLUMN);
      assertThat(numbers.decodeLongs(0)).containsExactly(10, 11, 12);
      assertThat(numbers.decodeInts(0)).containsExactly(10, 11, 12);
      assertThat(numbers.decodeShorts(0)).containsExactly(10, 11, 12);
      assertThat(numbers.decodeBytes(0)).containsExactly(10, 11, 12);
      assertThat(numbers.decodeValidity(0)).isEmpty();
      DecodedStrings strings = scan.getServedColumn(STRING_COLUMN).decodeStrings(0);
      assertThat(new String(strings.getBytes(), UTF_8)).startsWith("evenoddeven");
      assertThat(strings.getOffsets()).containsExactly(0, 4, 7, 11);

      scan.recordPage(3, new long[] {0, -1}, 0);
      assertThat(scan.advancePage()).isEqualTo(-1);
      assertThat(scan.getPhysicalInputBytes()).isPositive();
    }
  }

  @Test
  void stringsAreServedWithTheirDictionary() throws IOException {
    try (SplitScan scan = openScan(file, emptyMap())) {
      scan.nextStep();
      assertThat(scan.advancePage()).isEqualTo(ROW_COUNT);
      ServedColumn column = scan.getServedColumn(STRING_COLUMN);
      assertThat(column.chooseDictionary(0)).isNotZero();
      int[] codes = column.decodeCodes(0).get();
      DecodedStrings dictionary = column.decodeDictionary(0);
      assertThat(dictionary.endsWithNull()).isFalse();
      for (int row = 0; row < ROW_COUNT; row++) {
        int start = dictionary.getOffsets()[codes[row]];
        int length = dictionary.getOffsets()[codes[row] + 1] - start;
        assertThat(new String(dictionary.getBytes(), start, length, UTF_8))
            .isEqualTo(row % 2 == 0 ? "even" : "odd");
      }
    }
  }

  @Test
  void abortReturnsTheRowsOfTheCurrentPage() throws IOException {
    try (SplitScan scan = openScan(file, createNumberFilter(10L, 12L))) {
      scan.nextStep();
      assertThat(scan.advancePage()).isEqualTo(2);
      ResumePosition position = scan.abortServing(new MemoryBudgetException("test"));
      assertThat(position.getStart() + position.getLength()).isEqualTo(FILE_BYTES);
      assertThat(position.isFragment()).isFalse();
      assertThat(position.getPageRowIndexes()).containsExactly(10, 11);
      scan.recordFallbackRead();
    }
    assertThat(cache.getStatistics()).containsEntry("decoded_layers_suspended", 0L);
  }

  @Test
  void abortedFillIsNotPublished() throws IOException {
    for (Fill.AbortReason reason : Fill.AbortReason.values()) {
      try (CachedFile otherFile = openFileInFillMode("test://" + reason);
          SplitScan scan = openScan(otherFile, createNumberFilter(98L, null))) {
        Fill fill = advanceToFill(scan);
        writeRows(scan);
        assertThat(scan.selectRows(ROW_COUNT)).containsExactly(98, 99);
        assertThat(fill.appendRows(ROW_COUNT)).isTrue();
        fill.abort(reason);
        scan.nextStep();
      }
    }
    assertThat(cache.getStatistics()).containsEntry("column_fills", 1L);
  }

  @Test
  void panicSuspendsColumnsAndFragments() throws IOException {
    try (SplitScan scan = openScan(file, emptyMap())) {
      assertThatThrownBy(scan::getScannedRowCount).isInstanceOf(IllegalStateException.class);
    }
    assertThat(cache.getStatistics()).containsEntry("internal_errors", 1L);
  }

  @Test
  void closedScanThrowsAnUncheckedException() throws IOException {
    SplitScan scan = openScan(file, emptyMap());
    scan.close();
    assertThatThrownBy(scan::nextStep)
        .isInstanceOf(IllegalStateException.class)
        .hasMessage("The split scan is closed");
  }

  @Test
  void everyLeafKindIsInTheProtocol() {
    assertThat(Stream.of(Leaf.Kind.values()).map(kind -> new Leaf(kind, 0).message.getKind()))
        .doesNotHaveDuplicates();
  }

  private CachedFile openFileInFillMode(String uri) throws IOException {
    SplitContext context = new SplitContext("query", "s", "t", "", AccessMode.CATALOG);
    try (CoordinatorScan<String> scan =
        cache
            .<String>createSplitPlacer(Collections::emptyList)
            .beginScan(
                new ScanDescription("s", "t", emptyMap()), CacheMode.FILL, AccessMode.CATALOG)) {
      List<SplitDescription> splits = singletonList(new SplitDescription(uri, 0, FILE_BYTES, ""));
      byte[] stamp = scan.assignSplits(splits, PartitionTags.NONE).get(0).getStamp();
      context.setAssignment(stamp, SplitAssignment.UNPLACED_TICKET);
    }
    InMemoryRemoteFile.StatusCall statusCall = remote::getVersion;
    try (WorkerSplit split = cache.openSplit(context)) {
      return split.openFile(uri, remote.getVersion(), statusCall);
    }
  }

  private static SplitScan openScan(CachedFile file, Map<Integer, ColumnFilter> filters)
      throws IOException {
    List<ScanRequest.Column> columns =
        Arrays.asList(
            createColumn("number", Leaf.Kind.INTEGER), createColumn("string", Leaf.Kind.BYTES));
    ReaderLimits limits = new ReaderLimits(8192, 1 << 20, 0, 8 << 20, 1 << 20);
    ScanRequest request =
        new ScanRequest("query", 0, FILE_BYTES, singletonList("test"), limits, columns, filters);
    return SplitScan.open(file, request).get();
  }

  private static ScanRequest.Column createColumn(String name, Leaf.Kind kind) {
    return new ScanRequest.Column(
        singletonList(name), singletonList(new Leaf(kind, Leaf.NO_PARENT)), false);
  }

  /** The bound {@code low} is inclusive, and {@code high} is exclusive. */
  private static Map<Integer, ColumnFilter> createNumberFilter(
      @Nullable Long low, @Nullable Long high) {
    ColumnFilter.Builder filter = new ColumnFilter.Builder();
    filter.addRange(encodeBound(low), true, encodeBound(high), false);
    return singletonMap(NUMBER_COLUMN, filter.build(false));
  }

  private static byte @Nullable [] encodeBound(@Nullable Long value) {
    return value == null ? null : ByteBuffer.allocate(Long.BYTES).putLong(value).array();
  }

  /** Takes the steps before the first {@code FILL} step, and returns that step's column fill. */
  private static Fill advanceToFill(SplitScan scan) {
    assertThat(scan.nextStep().getKind()).isEqualTo(ScanStep.Kind.LIST_ROW_GROUPS);
    RowGroupLayout.Column column = new RowGroupLayout.Column(400, 4096, false, false);
    scan.setRowGroups(
        singletonList(new RowGroupLayout(4, ROW_COUNT, Arrays.asList(column, column))));
    ScanStep step = scan.nextStep();
    if (step.getKind() == ScanStep.Kind.PROBE) {
      step = scan.nextStep();
    }
    assertThat(step.getKind()).isEqualTo(ScanStep.Kind.FILL);
    assertThat(step.getSpeculation()).isEqualTo(ScanStep.Speculation.ALL_COLUMNS);
    Fill fill = step.getFills().get(0);
    assertThat(fill.getKind()).isEqualTo(Fill.Kind.COLUMNS);
    assertThat(fill.getColumnIndexes()).containsExactly(NUMBER_COLUMN, STRING_COLUMN);
    return fill;
  }

  private static void writeRows(SplitScan scan) {
    ColumnInput numbers = scan.getColumnInput(NUMBER_COLUMN);
    numbers.putValues(0, IntStream.range(0, ROW_COUNT).asLongStream().toArray(), 0, ROW_COUNT);
    numbers.putValidity(0, new long[0]);
    ColumnInput strings = scan.getColumnInput(STRING_COLUMN);
    strings.putStrings(0, "evenodd".getBytes(UTF_8), 0, new int[] {0, 4, 7}, 0, 2, true);
    strings.putValues(0, IntStream.range(0, ROW_COUNT).map(row -> row % 2).toArray(), 0, ROW_COUNT);
  }
}
