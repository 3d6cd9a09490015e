package io.nearside.trino.scan.layout;

import static io.trino.parquet.ParquetReaderUtils.isOnlyDictionaryEncodingPages;
import static java.lang.Math.max;
import static java.lang.Math.min;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.BINARY;

import com.google.common.math.LongMath;
import io.airlift.slice.Slice;
import io.airlift.slice.SliceInput;
import io.nearside.bridge.scan.RowGroupLayout;
import io.trino.parquet.ParquetCompressionUtils;
import io.trino.parquet.ParquetDataSource;
import io.trino.parquet.metadata.BlockMetadata;
import io.trino.parquet.metadata.ColumnChunkMetadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;

/** Computes the column layouts of one Parquet row group. */
final class ParquetRowGroup implements FileColumn.SchemaTree<ParquetRowGroup.Node> {
  /**
   * The size of a value of the widest fixed-width type, with its definition and repetition levels.
   */
  private static final long MAX_FIXED_VALUE_BYTES = 24;

  /**
   * A larger dictionary is not read to find its longest entry. Its total size is used as the bound.
   */
  private static final long MAX_DICTIONARY_BYTES = 16 << 20;

  private final ParquetDataSource source;
  private final int maxPageRowCount;
  private final boolean usesPageIndex;
  private final Map<List<String>, ColumnChunkMetadata> chunks = new HashMap<>();

  /** A schema node. {@code isRepeated} is true if one row can have several values in it. */
  record Node(Type type, List<String> path, boolean isRepeated) {
    static Node createRoot(MessageType schema) {
      return new Node(schema, List.of(), false);
    }
  }

  ParquetRowGroup(
      ParquetDataSource source,
      BlockMetadata rowGroup,
      int maxPageRowCount,
      boolean usesPageIndex) {
    this.source = source;
    this.maxPageRowCount = maxPageRowCount;
    this.usesPageIndex = usesPageIndex;
    rowGroup.columns().forEach(chunk -> chunks.put(chunk.getPath().toList(), chunk));
  }

  @Override
  public List<Node> getChildren(Node node) {
    if (node.type().isPrimitive()) {
      return List.of();
    }
    return node.type().asGroupType().getFields().stream()
        .map(field -> {
          List<String> path = new ArrayList<>(node.path());
          path.add(field.getName());
          return new Node(
              field, path, node.isRepeated() || field.isRepetition(Type.Repetition.REPEATED));
        })
        .toList();
  }

  @Override
  public String getName(Node node) {
    return node.type().getName();
  }

  @Override
  public OptionalInt getId(Node node) {
    Type.ID id = node.type().getId();
    return id == null ? OptionalInt.empty() : OptionalInt.of(id.intValue());
  }

  @Override
  public RowGroupLayout.Column getColumnLayout(Node node) throws IOException {
    if (!node.type().isPrimitive()) {
      RowGroupLayout.Column column = RowGroupLayout.Column.EMPTY;
      for (Node child : getChildren(node)) {
        column = column.combineWith(getColumnLayout(child));
      }
      return column;
    }
    ColumnChunkMetadata chunk = chunks.get(node.path());
    if (chunk == null) {
      throw new IOException(
          "A row group of %s has no column chunk for %s".formatted(source.getId(), node.path()));
    }
    long valueCount =
        node.isRepeated() ? chunk.getValueCount() : min(chunk.getValueCount(), maxPageRowCount);
    long valueBytes = MAX_FIXED_VALUE_BYTES + chunk.getPrimitiveType().getTypeLength();
    return new RowGroupLayout.Column(
        chunk.getTotalSize(),
        LongMath.saturatedAdd(
            LongMath.saturatedMultiply(valueCount, valueBytes),
            getMaxStringBytes(chunk, valueCount)),
        usesPageIndex && chunk.getColumnIndexReference() != null,
        isOnlyDictionaryEncodingPages(chunk) || chunk.getBloomFilterOffset() > 0);
  }

  /** Returns an upper bound on the decoded size of {@code valueCount} strings of {@code chunk}. */
  private long getMaxStringBytes(ColumnChunkMetadata chunk, long valueCount) throws IOException {
    if (chunk.getType() != BINARY) {
      return 0;
    }
    long storedBytes = chunk.getTotalUncompressedSize();
    if (chunk.getEncodings().contains(Encoding.DELTA_BYTE_ARRAY)) {
      // In this encoding, each string can have the whole previous string as its prefix.
      return LongMath.saturatedMultiply(storedBytes, valueCount);
    }
    if (isOnlyDictionaryEncodingPages(chunk)
        || chunk.getEncodings().stream().noneMatch(Encoding::usesDictionary)) {
      return storedBytes;
    }
    // If a chunk has both dictionary and plain pages, the reader expands the dictionary ids to
    // values.
    return LongMath.saturatedAdd(
        storedBytes, LongMath.saturatedMultiply(readMaxEntryBytes(chunk), valueCount));
  }

  /**
   * Returns an upper bound on the length of the longest entry in the dictionary of {@code chunk}.
   */
  private long readMaxEntryBytes(ColumnChunkMetadata chunk) throws IOException {
    long pageBytes = chunk.getFirstDataPageOffset() - chunk.getStartingPos();
    if (pageBytes <= 0 || pageBytes > MAX_DICTIONARY_BYTES) {
      return chunk.getTotalUncompressedSize();
    }
    SliceInput page = source.readFully(chunk.getStartingPos(), (int) pageBytes).getInput();
    PageHeader header = Util.readPageHeader(page);
    if (header.getUncompressed_page_size() > MAX_DICTIONARY_BYTES) {
      return header.getUncompressed_page_size();
    }
    Slice entries =
        ParquetCompressionUtils.decompress(
            source.getId(),
            chunk.getCodec().getParquetCompressionCodec(),
            page.readSlice(header.getCompressed_page_size()),
            header.getUncompressed_page_size());
    long maxBytes = 0;
    for (long offset = 0; offset + Integer.BYTES <= entries.length(); ) {
      long length = entries.getUnsignedInt((int) offset);
      maxBytes = max(maxBytes, length);
      offset += Integer.BYTES + length;
    }
    return maxBytes;
  }
}
