package io.nearside.trino.iceberg;

import static io.trino.plugin.iceberg.IcebergSessionProperties.getOrcMaxBufferSize;
import static io.trino.plugin.iceberg.IcebergSessionProperties.getOrcMaxReadBlockSize;
import static io.trino.plugin.iceberg.IcebergSessionProperties.getOrcTinyStripeThreshold;
import static io.trino.plugin.iceberg.IcebergSessionProperties.getParquetMaxReadBlockRowCount;
import static io.trino.plugin.iceberg.IcebergSessionProperties.getParquetMaxReadBlockSize;
import static io.trino.plugin.iceberg.IcebergSessionProperties.getParquetSmallFileThreshold;
import static io.trino.plugin.iceberg.IcebergSessionProperties.isOrcBloomFiltersEnabled;
import static io.trino.plugin.iceberg.IcebergSessionProperties.isParquetIgnoreStatistics;
import static io.trino.plugin.iceberg.IcebergSessionProperties.isParquetVectorizedDecodingEnabled;
import static io.trino.plugin.iceberg.IcebergSessionProperties.useParquetBloomFilter;

import com.google.common.collect.ImmutableList;
import io.nearside.trino.adapter.IcebergAdapter;
import io.nearside.trino.scan.ReaderSettings;
import io.nearside.trino.scan.layout.FileColumn;
import io.nearside.trino.scan.layout.RowGroupLister;
import io.trino.orc.OrcReader;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergFileFormat;
import io.trino.plugin.iceberg.IcebergPageSourceProvider;
import io.trino.plugin.iceberg.IcebergTableHandle;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.mapping.MappedField;
import org.apache.iceberg.mapping.NameMapping;

/**
 * The file readers of one Iceberg catalog, and their settings.
 *
 * @param provider shared by all splits. It never receives delete files to apply, so it holds no
 *     state.
 */
record IcebergReaders(
    ConnectorContext context, IcebergPageSourceProvider provider, RowGroupLister rowGroupLister) {
  /**
   * Returns every setting that changes the values that the reader returns or the rows that it
   * prunes. A change to this list makes cached columns unreachable.
   */
  List<Object> getDecoderSettings(
      ConnectorSession session, IcebergFileFormat format, IcebergTableHandle table) {
    ImmutableList.Builder<Object> settings =
        ImmutableList.builder()
            .add(
                context.getSpiVersion(),
                "Iceberg",
                format,
                table.getNameMappingJson().orElse(""),
                rowGroupLister.readsLegacyOrcZoneIds(),
                isOrcBloomFiltersEnabled(session),
                isParquetVectorizedDecodingEnabled(session),
                isParquetIgnoreStatistics(session),
                useParquetBloomFilter(session));
    if (IcebergAdapter.usesParquetPageIndex(session)) {
      settings.add("page index");
    }
    return settings.build();
  }

  ReaderSettings getReaderSettings(ConnectorSession session, IcebergFileFormat format) {
    return format == IcebergFileFormat.ORC
        ? new ReaderSettings(
            OrcReader.MAX_BATCH_SIZE,
            getOrcMaxReadBlockSize(session),
            getOrcTinyStripeThreshold(session),
            getOrcMaxBufferSize(session))
        : new ReaderSettings(
            getParquetMaxReadBlockRowCount(session),
            getParquetMaxReadBlockSize(session),
            getParquetSmallFileThreshold(session),
            rowGroupLister.getParquetMaxBufferSize());
  }

  /**
   * Locates {@code column} by its field ids or, in an imported file, by the names in {@code
   * mapping}.
   */
  static FileColumn toFileColumn(IcebergColumnHandle column, Optional<NameMapping> mapping) {
    Function<Integer, FileColumn.Field> toField =
        id ->
            new FileColumn.ById(
                id,
                mapping
                    .map(nameMapping -> nameMapping.find(id))
                    .map(MappedField::names)
                    .orElse(Set.of()));
    return new FileColumn(
        Stream.concat(Stream.of(column.getBaseColumnIdentity().getId()), column.getPath().stream())
            .map(toField)
            .toList());
  }
}
