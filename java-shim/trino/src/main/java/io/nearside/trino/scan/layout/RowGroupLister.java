package io.nearside.trino.scan.layout;

import com.google.inject.Injector;
import io.airlift.units.DataSize;
import io.nearside.bridge.scan.RowGroupLayout;
import io.trino.filesystem.TrinoInputFile;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcDataSourceId;
import io.trino.orc.OrcReader;
import io.trino.orc.OrcReaderOptions;
import io.trino.orc.metadata.StripeInformation;
import io.trino.parquet.ParquetDataSource;
import io.trino.parquet.ParquetReaderOptions;
import io.trino.parquet.metadata.BlockMetadata;
import io.trino.parquet.metadata.ParquetMetadata;
import io.trino.parquet.reader.MetadataReader;
import io.trino.plugin.base.metrics.FileFormatDataSourceStats;
import io.trino.plugin.hive.orc.HdfsOrcDataSource;
import io.trino.plugin.hive.orc.OrcReaderConfig;
import io.trino.plugin.hive.parquet.ParquetReaderConfig;
import io.trino.plugin.hive.parquet.TrinoParquetDataSource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Lists a split's row groups or stripes with Trino's footer readers and one catalog's reader
 * options.
 */
public final class RowGroupLister {
  private final OrcReaderOptions orcOptions;
  private final ParquetReaderOptions parquetOptions;
  private final FileFormatDataSourceStats stats;

  public RowGroupLister(Injector injector) {
    // With a nonzero threshold, the ORC reader would fetch a small file completely and close the
    // data source.
    orcOptions =
        injector
            .getInstance(OrcReaderConfig.class)
            .toOrcReaderOptions()
            .withTinyStripeThreshold(DataSize.ofBytes(0));
    parquetOptions = injector.getInstance(ParquetReaderConfig.class).toParquetReaderOptions();
    stats = injector.getInstance(FileFormatDataSourceStats.class);
  }

  public boolean readsLegacyOrcZoneIds() {
    return orcOptions.isReadLegacyShortZoneId();
  }

  public DataSize getParquetMaxBufferSize() {
    return parquetOptions.getMaxBufferSize();
  }

  /** Lists the stripes that start within {@code length} bytes from offset {@code start}. */
  public List<RowGroupLayout> listOrcStripes(
      TrinoInputFile file, long start, long length, List<FileColumn> columns) throws IOException {
    OrcDataSourceId id = new OrcDataSourceId(file.location().toString());
    List<RowGroupLayout> rowGroups = new ArrayList<>();
    try (OrcDataSource source = new HdfsOrcDataSource(id, file.length(), orcOptions, file, stats)) {
      Optional<OrcReader> reader = OrcReader.createOrcReader(source, orcOptions);
      if (reader.isEmpty()) {
        return rowGroups;
      }
      List<StripeInformation> stripes = reader.get().getFooter().getStripes();
      for (int index = 0; index < stripes.size(); index++) {
        StripeInformation stripe = stripes.get(index);
        if (start <= stripe.getOffset() && stripe.getOffset() < start + length) {
          OrcStripe tree = new OrcStripe(source, reader.get(), orcOptions, index);
          rowGroups.add(
              new RowGroupLayout(
                  stripe.getOffset(),
                  stripe.getNumberOfRows(),
                  getColumnLayouts(columns, tree, reader.get().getRootColumn())));
        }
      }
    }
    return rowGroups;
  }

  /** Lists the row groups that start within {@code length} bytes from offset {@code start}. */
  public List<RowGroupLayout> listParquetRowGroups(
      TrinoInputFile file,
      long start,
      long length,
      List<FileColumn> columns,
      int maxPageRowCount,
      boolean usesPageIndex)
      throws IOException {
    List<RowGroupLayout> rowGroups = new ArrayList<>();
    try (ParquetDataSource source = new TrinoParquetDataSource(file, parquetOptions, stats)) {
      ParquetMetadata footer =
          MetadataReader.readFooter(source, parquetOptions, Optional.empty(), Optional.empty());
      ParquetRowGroup.Node root =
          ParquetRowGroup.Node.createRoot(footer.getFileMetaData().getSchema());
      for (BlockMetadata rowGroup : footer.getBlocks(start, length)) {
        ParquetRowGroup tree =
            new ParquetRowGroup(source, rowGroup, maxPageRowCount, usesPageIndex);
        rowGroups.add(
            new RowGroupLayout(
                rowGroup.columns().getFirst().getStartingPos(),
                rowGroup.rowCount(),
                getColumnLayouts(columns, tree, root)));
      }
    }
    return rowGroups;
  }

  private static <N> List<RowGroupLayout.Column> getColumnLayouts(
      List<FileColumn> columns, FileColumn.SchemaTree<N> tree, N root) throws IOException {
    List<RowGroupLayout.Column> layouts = new ArrayList<>();
    for (FileColumn column : columns) {
      layouts.add(column.getColumnLayout(tree, root));
    }
    return layouts;
  }
}
