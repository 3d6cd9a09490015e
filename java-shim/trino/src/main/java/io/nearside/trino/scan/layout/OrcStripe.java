package io.nearside.trino.scan.layout;

import static io.trino.memory.context.AggregatedMemoryContext.newSimpleAggregatedMemoryContext;
import static io.trino.orc.metadata.ColumnEncoding.ColumnEncodingKind.DICTIONARY;
import static io.trino.orc.metadata.ColumnEncoding.ColumnEncodingKind.DICTIONARY_V2;
import static io.trino.orc.metadata.ColumnEncoding.ColumnEncodingKind.DIRECT;
import static io.trino.orc.metadata.Stream.StreamKind.BLOOM_FILTER;
import static io.trino.orc.metadata.Stream.StreamKind.BLOOM_FILTER_UTF8;
import static io.trino.orc.metadata.Stream.StreamKind.LENGTH;
import static io.trino.orc.metadata.Stream.StreamKind.PRESENT;
import static io.trino.orc.metadata.Stream.StreamKind.ROW_INDEX;
import static java.lang.Math.toIntExact;
import static java.time.ZoneOffset.UTC;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.math.LongMath;
import io.nearside.bridge.scan.RowGroupLayout;
import io.trino.orc.OrcColumn;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcDecompressor;
import io.trino.orc.OrcReader;
import io.trino.orc.OrcReaderOptions;
import io.trino.orc.metadata.ColumnEncoding;
import io.trino.orc.metadata.ColumnEncoding.ColumnEncodingKind;
import io.trino.orc.metadata.ColumnMetadata;
import io.trino.orc.metadata.OrcColumnId;
import io.trino.orc.metadata.OrcMetadataReader;
import io.trino.orc.metadata.OrcType.OrcTypeKind;
import io.trino.orc.metadata.Stream;
import io.trino.orc.metadata.StripeFooter;
import io.trino.orc.metadata.StripeInformation;
import io.trino.orc.metadata.statistics.ColumnStatistics;
import io.trino.orc.metadata.statistics.StripeStatistics;
import io.trino.orc.stream.LongInputStream;
import io.trino.orc.stream.LongInputStreamV1;
import io.trino.orc.stream.LongInputStreamV2;
import io.trino.orc.stream.OrcChunkLoader;
import io.trino.orc.stream.OrcInputStream;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** Computes the column layouts of one ORC stripe. */
final class OrcStripe implements FileColumn.SchemaTree<OrcColumn> {
  /** The size of a value of the widest fixed-width type. */
  private static final long MAX_FIXED_VALUE_BYTES = 16;

  /**
   * If the strings of a dictionary-encoded column total more than this, the dictionary's entry
   * lengths are read for a tighter bound.
   */
  private static final long MAX_UNMEASURED_BYTES = 16 << 20;

  private static final Set<Stream.StreamKind> INDEX_KINDS =
      EnumSet.of(ROW_INDEX, BLOOM_FILTER, BLOOM_FILTER_UTF8);
  private static final Set<OrcTypeKind> STRING_KINDS =
      EnumSet.of(OrcTypeKind.STRING, OrcTypeKind.VARCHAR, OrcTypeKind.CHAR, OrcTypeKind.BINARY);

  private final OrcDataSource source;
  private final Optional<OrcDecompressor> decompressor;
  private final StripeFooter footer;
  private final Optional<ColumnMetadata<ColumnStatistics>> statistics;
  private final ListMultimap<OrcColumnId, LocatedStream> streams = ArrayListMultimap.create();

  private record LocatedStream(Stream.StreamKind kind, long offset, int length) {}

  OrcStripe(OrcDataSource source, OrcReader reader, OrcReaderOptions options, int stripeIndex)
      throws IOException {
    this.source = source;
    decompressor =
        OrcDecompressor.createOrcDecompressor(
            source.getId(), reader.getCompressionKind(), reader.getBufferSize());
    StripeInformation stripe = reader.getFooter().getStripes().get(stripeIndex);
    long footerOffset = stripe.getOffset() + stripe.getIndexLength() + stripe.getDataLength();
    try (OrcInputStream input = openStream(footerOffset, toIntExact(stripe.getFooterLength()))) {
      footer =
          new OrcMetadataReader(options)
              .readStripeFooter(reader.getFooter().getTypes(), input, UTC);
    }
    statistics =
        reader.getMetadata().getStripeStatsList().stream()
            .skip(stripeIndex)
            .findFirst()
            .flatMap(
                stripeStatistics -> stripeStatistics.map(StripeStatistics::getColumnStatistics));
    long offset = stripe.getOffset();
    for (Stream stream : footer.getStreams()) {
      streams.put(
          stream.getColumnId(),
          new LocatedStream(stream.getStreamKind(), offset, stream.getLength()));
      offset += stream.getLength();
    }
  }

  @Override
  public List<OrcColumn> getChildren(OrcColumn column) {
    return column.getNestedColumns();
  }

  @Override
  public String getName(OrcColumn column) {
    return column.getColumnName();
  }

  @Override
  public OptionalInt getId(OrcColumn column) {
    String id = column.getAttributes().get("iceberg.id");
    return id == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(id));
  }

  @Override
  public RowGroupLayout.Column getColumnLayout(OrcColumn column) throws IOException {
    return getSubtreeLayout(column, false);
  }

  /** {@code isRepeated} is true if one row can have several values in {@code column}. */
  private RowGroupLayout.Column getSubtreeLayout(OrcColumn column, boolean isRepeated)
      throws IOException {
    List<LocatedStream> columnStreams = streams.get(column.getColumnId());
    long valueCount = isRepeated ? countValues(column) : OrcReader.MAX_BATCH_SIZE;
    RowGroupLayout.Column layout =
        new RowGroupLayout.Column(
            columnStreams.stream().filter(OrcStripe::isData).mapToLong(LocatedStream::length).sum(),
            LongMath.saturatedAdd(
                LongMath.saturatedMultiply(valueCount, MAX_FIXED_VALUE_BYTES),
                getMaxStringBytes(column)),
            false,
            columnStreams.stream()
                .anyMatch(
                    stream -> stream.kind() == BLOOM_FILTER || stream.kind() == BLOOM_FILTER_UTF8));
    OrcTypeKind kind = column.getColumnType().getOrcTypeKind();
    for (OrcColumn child : column.getNestedColumns()) {
      layout =
          layout.combineWith(
              getSubtreeLayout(
                  child, isRepeated || kind == OrcTypeKind.LIST || kind == OrcTypeKind.MAP));
    }
    return layout;
  }

  /**
   * Returns an upper bound on the number of values of {@code column} in this stripe, including
   * nulls.
   */
  private long countValues(OrcColumn column) throws IOException {
    // Statistics do not count nulls, but the PRESENT stream has one bit for every value.
    Optional<LocatedStream> present = findStream(column, PRESENT);
    if (present.isPresent()) {
      return countDecodedBytes(present.get()) * Byte.SIZE;
    }
    return countNonNullValues(column).orElse(Long.MAX_VALUE);
  }

  private Optional<Long> countNonNullValues(OrcColumn column) {
    // A struct has no data stream. Its fields count their own values.
    if (streams.get(column.getColumnId()).stream()
        .noneMatch(stream -> isData(stream) && stream.kind() != PRESENT && stream.length() > 0)) {
      return Optional.of(0L);
    }
    return findStatistics(column)
        .filter(ColumnStatistics::hasNumberOfValues)
        .map(ColumnStatistics::getNumberOfValues);
  }

  /** Returns the decoded length of {@code stream}, which has byte run-length encoding. */
  private long countDecodedBytes(LocatedStream stream) throws IOException {
    long byteCount = 0;
    try (OrcInputStream input = openStream(stream.offset(), stream.length())) {
      for (int control = input.read(); control >= 0; control = input.read()) {
        boolean isRun = control < 0x80;
        int length = isRun ? control + 3 : 0x100 - control;
        input.skipFully(isRun ? 1 : length);
        byteCount += length;
      }
    }
    return byteCount;
  }

  /**
   * Returns the total length of the strings of {@code column} in this stripe, or of its
   * dictionary's entries.
   */
  private long getMaxStringBytes(OrcColumn column) throws IOException {
    Optional<LocatedStream> lengths = findStream(column, LENGTH);
    if (!STRING_KINDS.contains(column.getColumnType().getOrcTypeKind()) || lengths.isEmpty()) {
      return 0;
    }
    ColumnEncoding encoding = footer.getColumnEncodings().get(column.getColumnId());
    ColumnEncodingKind kind = encoding.getColumnEncodingKind();
    boolean hasDictionary = kind == DICTIONARY || kind == DICTIONARY_V2;
    // Some writers omit the total length from the statistics. It is then zero or absent.
    long totalBytes = findStatistics(column).map(OrcStripe::getTotalBytes).orElse(0L);
    if (totalBytes > 0 && (!hasDictionary || totalBytes <= MAX_UNMEASURED_BYTES)) {
      return totalBytes;
    }
    Optional<Long> lengthCount =
        hasDictionary
            ? Optional.of((long) encoding.getDictionarySize())
            : countNonNullValues(column);
    if (lengthCount.isEmpty()) {
      return Long.MAX_VALUE;
    }
    try (OrcInputStream input = openStream(lengths.get().offset(), lengths.get().length())) {
      LongInputStream values =
          kind == DIRECT || kind == DICTIONARY
              ? new LongInputStreamV1(input, false)
              : new LongInputStreamV2(input, false, false);
      return values.sum(toIntExact(lengthCount.get()));
    }
  }

  private static long getTotalBytes(ColumnStatistics statistics) {
    if (statistics.getStringStatistics() != null) {
      return statistics.getStringStatistics().getSum();
    }
    return statistics.getBinaryStatistics() == null ? 0 : statistics.getBinaryStatistics().getSum();
  }

  private static boolean isData(LocatedStream stream) {
    return !INDEX_KINDS.contains(stream.kind());
  }

  private Optional<LocatedStream> findStream(OrcColumn column, Stream.StreamKind kind) {
    return streams.get(column.getColumnId()).stream()
        .filter(stream -> stream.kind() == kind)
        .findFirst();
  }

  private Optional<ColumnStatistics> findStatistics(OrcColumn column) {
    return statistics
        .filter(columns -> column.getColumnId().getId() < columns.size())
        .map(columns -> columns.get(column.getColumnId()));
  }

  private OrcInputStream openStream(long offset, int length) throws IOException {
    return new OrcInputStream(
        OrcChunkLoader.create(
            source.getId(),
            source.readFully(offset, length),
            decompressor,
            newSimpleAggregatedMemoryContext()));
  }
}
