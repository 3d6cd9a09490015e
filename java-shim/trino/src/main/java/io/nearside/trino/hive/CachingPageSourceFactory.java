package io.nearside.trino.hive;

import static io.trino.plugin.hive.HiveSessionProperties.getParquetMaxReadBlockRowCount;
import static io.trino.plugin.hive.HiveSessionProperties.isParquetUseColumnIndex;
import static io.trino.plugin.hive.HiveSessionProperties.isUseOrcColumnNames;
import static io.trino.plugin.hive.HiveSessionProperties.isUseParquetColumnNames;

import io.nearside.bridge.scan.RowGroupLayout;
import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.expression.SplitFilter;
import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.scan.DecodedScan;
import io.nearside.trino.scan.FileReaderFactory;
import io.nearside.trino.scan.ReaderSettings;
import io.nearside.trino.scan.layout.FileColumn;
import io.nearside.trino.scan.layout.RowGroupLister;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import io.trino.plugin.hive.AcidInfo;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveConfig;
import io.trino.plugin.hive.HivePageSourceFactory;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.Schema;
import io.trino.plugin.hive.acid.AcidTransaction;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;

/**
 * Inserts the scan cache between Hive's file readers and the rest of Hive's page source, for one
 * split. Trino applies partition values, coercions and bucket validation above it, so they are not
 * part of any cache key.
 */
record CachingPageSourceFactory(
    HiveReaders readers,
    PageSourceRequest request,
    boolean isOrc,
    TrinoFileSystem fileSystem,
    SplitFiles files)
    implements HivePageSourceFactory {
  @Override
  public Optional<ConnectorPageSource> createPageSource(
      ConnectorSession session,
      Location path,
      long start,
      long length,
      long fileSize,
      long modifiedMillis,
      Schema schema,
      List<HiveColumnHandle> handles,
      TupleDomain<HiveColumnHandle> predicate,
      Optional<AcidInfo> acidInfo,
      OptionalInt bucketNumber,
      boolean isOriginalFile,
      AcidTransaction transaction,
      MemoryContext memory) {
    TrinoInputFile file =
        fileSystem.newInputFile(path, fileSize, Instant.ofEpochMilli(modifiedMillis));
    FileReaderFactory readerFactory =
        new FileReaderFactory() {
          @Override
          public ConnectorPageSource createPageSource(
              long rangeStart,
              long rangeLength,
              TupleDomain<ColumnHandle> pruningPredicate,
              MemoryContext readerMemory) {
            TupleDomain<HiveColumnHandle> hivePredicate =
                pruningPredicate.transformKeys(HiveColumnHandle.class::cast);
            return createDelegatePageSource(factory ->
                factory.createPageSource(
                    session,
                    path,
                    rangeStart,
                    rangeLength,
                    fileSize,
                    modifiedMillis,
                    schema,
                    handles,
                    hivePredicate,
                    acidInfo,
                    bucketNumber,
                    isOriginalFile,
                    transaction,
                    readerMemory));
          }

          @Override
          public List<RowGroupLayout> listRowGroups(long rangeStart, long rangeLength)
              throws IOException {
            return listFileRowGroups(session, file, rangeStart, rangeLength, handles);
          }

          @Override
          public ReaderSettings getSettings() {
            return readers.getReaderSettings(session, isOrc);
          }

          @Override
          public Location getLocation() {
            return path;
          }
        };
    List<Object> decoderSettings = readers.getDecoderSettings(session, isOrc);
    TupleDomain<HiveColumnHandle> staticPredicate =
        ((HiveTableHandle) request.table()).getCompactEffectivePredicate();
    return HiveColumns.toScanColumns(handles)
        .map(columns ->
            new DecodedScan(
                file,
                fileSize,
                start,
                length,
                decoderSettings,
                columns,
                staticPredicate,
                predicate,
                bindFilter(handles)))
        .flatMap(scan ->
            scan.createPageSource(
                session.getQueryId(), request.dynamicFilter(), files, readerFactory, memory))
        .or(() ->
            Optional.of(
                readerFactory.createPageSource(
                    start, length, predicate.transformKeys(ColumnHandle.class::cast), memory)));
  }

  /**
   * Hive gives its reader another handle for a column that it coerces, so the filter never binds to
   * one. Bucket validation must see the rows that the filter rejects, because it can fail on them.
   */
  private SplitFilter bindFilter(List<HiveColumnHandle> handles) {
    HiveSplit split = (HiveSplit) request.split();
    return split.getBucketValidation().isPresent()
        ? SplitFilter.EMPTY
        : request
            .filter()
            .bindColumns(
                handles, column -> HiveColumns.getConstantValue((HiveColumnHandle) column, split));
  }

  /**
   * Applies {@code opener} to each of the delegate's readers until one accepts the file's format.
   */
  private ConnectorPageSource createDelegatePageSource(
      Function<HivePageSourceFactory, Optional<ConnectorPageSource>> opener) {
    try (var _ = new ThreadContextClassLoader(HiveConfig.class.getClassLoader())) {
      return files.callInScope(() ->
          readers.getPageSourceFactories().stream()
              .map(opener)
              .filter(Optional::isPresent)
              .findFirst()
              .orElseThrow()
              .orElseThrow());
    }
  }

  private List<RowGroupLayout> listFileRowGroups(
      ConnectorSession session,
      TrinoInputFile file,
      long start,
      long length,
      List<HiveColumnHandle> handles)
      throws IOException {
    boolean usesNames = isOrc ? isUseOrcColumnNames(session) : isUseParquetColumnNames(session);
    List<FileColumn> columns =
        handles.stream().map(handle -> HiveColumns.toFileColumn(handle, usesNames)).toList();
    RowGroupLister lister = readers.getRowGroupLister();
    return isOrc
        ? lister.listOrcStripes(file, start, length, columns)
        : lister.listParquetRowGroups(
            file,
            start,
            length,
            columns,
            getParquetMaxReadBlockRowCount(session),
            isParquetUseColumnIndex(session));
  }
}
