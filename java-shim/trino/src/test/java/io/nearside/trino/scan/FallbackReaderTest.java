package io.nearside.trino.scan;

import static com.google.common.base.Preconditions.checkState;
import static io.airlift.units.DataSize.Unit.MEGABYTE;
import static io.nearside.trino.TestCaches.createSettings;
import static io.nearside.trino.TestCaches.openSplit;
import static io.nearside.trino.TestCaches.waitUntilZero;
import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;

import io.airlift.units.DataSize;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.scan.ColumnInput;
import io.nearside.bridge.scan.RowGroupLayout;
import io.nearside.bridge.scan.ScanRequest;
import io.nearside.bridge.scan.ServedColumn;
import io.nearside.trino.expression.SplitFilter;
import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.scan.codec.BlockCodec;
import io.nearside.trino.scan.codec.ColumnLayout;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.local.LocalFileSystem;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.FixedPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.Type;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Injects a decoding failure while the native library serves a split. */
@Timeout(120)
final class FallbackReaderTest {
  private static final int PAGE_ROW_COUNT = 1_000;
  private static final int TOTAL_ROW_COUNT = 400 * PAGE_ROW_COUNT;
  private static final Instant MODIFIED_TIME = Instant.ofEpochSecond(1_000_000);

  private static final Location LOCATION = Location.of("local:///file");

  @TempDir Path directory;
  private final AtomicInteger blocksUntilFailure = new AtomicInteger(Integer.MAX_VALUE);
  private final ScanColumns columns =
      new ScanColumns(
          List.of(createColumn("bucket", DOUBLE), createColumn("id", BIGINT)),
          List.of(ColumnLayout.of(DOUBLE).orElseThrow(), createFailingLayout()));

  private record TestColumnHandle(String name) implements ColumnHandle {}

  @ParameterizedTest(name = "{0}, at page {2}")
  @CsvSource({
    "column_hits, 9, 0",
    "column_hits, 9, 2",
    "fragment_hits, 0, 0",
    "fragment_hits, 0, 1"
  })
  void everyRowIsReturnedOnceAndInOrder(
      String hitCounterName, long maxBucket, int pagesBeforeFailure) throws Exception {
    List<Long> expectedIds = listExpectedIds(maxBucket);
    try (NearsideCache cache =
        NearsideCache.open(createSettings(hitCounterName + pagesBeforeFailure))) {
      warmUpCache(cache, maxBucket);
      long initialHitCount = cache.getStatistics().get(hitCounterName);
      blocksUntilFailure.set(pagesBeforeFailure);

      assertThat(scanIds(cache, "failing", maxBucket)).isEqualTo(expectedIds);

      assertThat(blocksUntilFailure).hasValue(-1);
      assertThat(cache.getStatistics().get(hitCounterName)).isGreaterThan(initialHitCount);
      assertThat(scanIds(cache, "later", maxBucket)).isEqualTo(expectedIds);
    }
  }

  @Test
  void scanCacheIsSuspendedAfterErrorAndThenResumes() throws Exception {
    try (NearsideCache cache = NearsideCache.open(createSettings("recovery"))) {
      warmUpCache(cache, 9);
      blocksUntilFailure.set(0);
      assertThat(scanIds(cache, "failing", 9)).isEqualTo(listExpectedIds(9));
      Map<String, Long> statisticsAfterError = cache.getStatistics();
      assertThat(statisticsAfterError)
          .containsEntry("decoded_layers_suspended", 1L)
          .containsEntry("internal_errors", 1L);

      waitUntilZero(cache, "decoded_layers_suspended");
      warmUpCache(cache, 9);

      // The entries that failed were dropped, so they are filled again.
      assertThat(cache.getStatistics().get("column_fills"))
          .isGreaterThan(statisticsAfterError.get("column_fills"));
      assertThat(cache.getStatistics().get("column_hits"))
          .isGreaterThan(statisticsAfterError.get("column_hits"));
    }
  }

  private void warmUpCache(NearsideCache cache, long maxBucket) throws Exception {
    Files.setLastModifiedTime(
        Files.write(directory.resolve("file"), new byte[100]), FileTime.from(MODIFIED_TIME));
    for (int run = 0; run < 4; run++) {
      assertThat(scanIds(cache, "query " + run, maxBucket)).isEqualTo(listExpectedIds(maxBucket));
      waitUntilZero(cache, "pending_fill_bytes");
    }
  }

  private static List<Long> listExpectedIds(long maxBucket) {
    return LongStream.range(0, TOTAL_ROW_COUNT)
        .filter(id -> getBucket(id) <= (double) maxBucket)
        .boxed()
        .toList();
  }

  /** Returns the ids of the matching rows. Like the engine, it applies the predicate again. */
  private List<Long> scanIds(NearsideCache cache, String queryId, long maxBucket)
      throws IOException {
    TrinoFileSystem fileSystem = new LocalFileSystem(directory);
    Map<Integer, Domain> domains =
        Map.of(
            0,
            Domain.create(
                ValueSet.ofRanges(Range.lessThanOrEqual(DOUBLE, (double) maxBucket)), false));
    SplitPredicates predicates =
        new SplitPredicates(
            domains, columns.toPredicate(domains), DynamicFilter.EMPTY, SplitFilter.EMPTY);
    ScanRequest request =
        new ScanRequest(
            queryId,
            0,
            100,
            List.of(),
            new TestReaderFactory().getSettings().toLimits(100),
            columns.toRequestColumns(predicates.pruningPredicate()),
            ScanColumns.toFilters(domains));
    List<Long> ids = new ArrayList<>();
    try (SplitFiles files = openSplit(cache, queryId, () -> fileSystem)) {
      ConnectorPageSource source =
          files
              .openScan(fileSystem.newInputFile(LOCATION), request)
              .<ConnectorPageSource>map(scan ->
                  new ScanPageSource(
                      scan, new TestReaderFactory(), columns, predicates, MemoryContext.NO_LIMIT))
              .orElseGet(() ->
                  new TestReaderFactory()
                      .createPageSource(0, 100, TupleDomain.all(), MemoryContext.NO_LIMIT));
      while (!source.isFinished()) {
        SourcePage page = source.getNextSourcePage();
        for (int row = 0; page != null && row < page.getPositionCount(); row++) {
          if (ScanColumns.isInDomains(domains, page, row)) {
            ids.add(BIGINT.getLong(page.getBlock(1), row));
          }
        }
      }
      source.close();
    }
    return ids;
  }

  private static ScanColumns.Column createColumn(String name, Type type) {
    return new ScanColumns.Column(new TestColumnHandle(name), type, List.of(name));
  }

  private ColumnLayout createFailingLayout() {
    ColumnLayout layout = ColumnLayout.of(BIGINT).orElseThrow();
    return new ColumnLayout(
        layout.leaves(),
        new BlockCodec() {
          @Override
          public Consumer<Block> createWriter(ColumnInput column) {
            return layout.codec().createWriter(column);
          }

          @Override
          public IntFunction<Block> createReader(ServedColumn column) {
            IntFunction<Block> reader = layout.codec().createReader(column);
            return rowCount -> {
              checkState(blocksUntilFailure.getAndDecrement() != 0, "Injected decoding failure");
              return reader.apply(rowCount);
            };
          }
        });
  }

  /** Some values are NaN, which passes the native filters but not the engine's domains. */
  private static double getBucket(long id) {
    return id % 1001 == 7 ? Double.NaN : (double) (id % 16);
  }

  /** Reads a generated file with one row group. */
  private static final class TestReaderFactory implements FileReaderFactory {
    @Override
    public ConnectorPageSource createPageSource(
        long start, long length, TupleDomain<ColumnHandle> predicate, MemoryContext memory) {
      return new FixedPageSource(
          IntStream.range(0, TOTAL_ROW_COUNT / PAGE_ROW_COUNT)
              .mapToObj(page -> {
                long[] ids =
                    LongStream.range(0, PAGE_ROW_COUNT)
                        .map(row -> (long) page * PAGE_ROW_COUNT + row)
                        .toArray();
                long[] buckets =
                    Arrays.stream(ids).map(id -> Double.doubleToLongBits(getBucket(id))).toArray();
                return new Page(
                    new LongArrayBlock(PAGE_ROW_COUNT, Optional.empty(), buckets),
                    new LongArrayBlock(PAGE_ROW_COUNT, Optional.empty(), ids));
              })
              .toList());
    }

    @Override
    public List<RowGroupLayout> listRowGroups(long start, long length) {
      RowGroupLayout.Column column =
          new RowGroupLayout.Column(40, 8L * PAGE_ROW_COUNT, false, false);
      return List.of(new RowGroupLayout(4, TOTAL_ROW_COUNT, List.of(column, column)));
    }

    @Override
    public ReaderSettings getSettings() {
      DataSize maxSize = DataSize.of(16, MEGABYTE);
      return new ReaderSettings(8192, maxSize, DataSize.ofBytes(0), maxSize);
    }

    @Override
    public Location getLocation() {
      return LOCATION;
    }
  }
}
