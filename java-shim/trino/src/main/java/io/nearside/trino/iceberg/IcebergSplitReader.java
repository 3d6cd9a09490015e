package io.nearside.trino.iceberg;

import static io.trino.memory.context.AggregatedMemoryContext.newAggregatedMemoryContext;
import static io.trino.plugin.iceberg.IcebergSessionProperties.isUseFileSizeFromMetadata;

import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.scan.RowGroupLayout;
import io.nearside.trino.adapter.IcebergAdapter;
import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.catalog.SplitReader;
import io.nearside.trino.expression.SplitFilter;
import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.scan.DecodedScan;
import io.nearside.trino.scan.FileReaderFactory;
import io.nearside.trino.scan.ReaderSettings;
import io.nearside.trino.scan.layout.FileColumn;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.memory.context.LocalMemoryContext;
import io.trino.plugin.hive.TransformConnectorPageSource;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergFileFormat;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.IcebergTableCredentials;
import io.trino.plugin.iceberg.IcebergTableHandle;
import io.trino.plugin.iceberg.PartitionData;
import io.trino.plugin.iceberg.delete.DeleteFile;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;

/**
 * Opens one Iceberg split. The scan cache holds the rows of its data file before deletes are
 * applied.
 */
final class IcebergSplitReader implements SplitReader {
  private final IcebergReaders readers;
  private final PageSourceRequest request;
  private final TrinoFileSystem fileSystem;
  private final String tableIdentity;
  private final IcebergSplit split;
  private final IcebergTableHandle table;
  private final IcebergPartitions partitions;
  private final Schema schema;
  private final PartitionSpec spec;
  private final PartitionData partitionValues;

  IcebergSplitReader(
      IcebergReaders readers,
      PageSourceRequest request,
      TrinoFileSystem fileSystem,
      String tableIdentity) {
    this.readers = readers;
    this.request = request;
    this.fileSystem = fileSystem;
    this.tableIdentity = tableIdentity;
    split = (IcebergSplit) request.split();
    table = (IcebergTableHandle) request.table();
    partitions = new IcebergPartitions(table, readers.context().getTypeManager());
    schema = partitions.getSchema();
    spec = partitions.getSpec(split.specId());
    partitionValues = partitions.getPartitionValues(split);
  }

  @Override
  public TrinoFileSystem getFileSystem() {
    return fileSystem;
  }

  @Override
  public String getPartitionName() {
    return spec.partitionToPath(partitionValues);
  }

  /**
   * Identifies a file by its table and commit, because the path of an imported file can be reused
   * only in another commit or table.
   */
  @Override
  public FileVersion getFileVersion(TrinoInputFile file) throws IOException {
    long sequenceNumber =
        split.deletes().stream()
            .filter(delete -> delete.path().equals(file.location().toString()))
            .mapToLong(DeleteFile::dataSequenceNumber)
            .findFirst()
            .orElse(split.dataSequenceNumber().orElse(0));
    // Version 1 of the format has no sequence numbers, so only the file's status reveals a reused
    // path.
    return sequenceNumber == 0
        ? SplitReader.super.getFileVersion(file)
        : FileVersion.ofImmutableFile(file.length(), tableIdentity + " " + sequenceNumber);
  }

  @Override
  public Optional<ConnectorPageSource> createCachingPageSource(SplitFiles files) {
    List<IcebergColumnHandle> requestedColumns =
        request.columns().stream().map(IcebergColumnHandle.class::cast).toList();
    TupleDomain<IcebergColumnHandle> predicate =
        table
            .getUnenforcedPredicate()
            .intersect(
                request
                    .dynamicFilter()
                    .getCurrentPredicate()
                    .transformKeys(IcebergColumnHandle.class::cast));
    PartitionConstants constants = new PartitionConstants(spec, partitionValues);
    List<IcebergColumnHandle> fileColumns = constants.getFileColumns(requestedColumns);
    if (!isCacheable(requestedColumns)
        || !constants.matchesPredicate(predicate)
        || isAnsweredWithoutFile(fileColumns, predicate)) {
      return Optional.empty();
    }
    TransformConnectorPageSource.Builder projection = constants.createProjection(requestedColumns);
    PositionDeletes deletes =
        new PositionDeletes(readers, request.session(), fileSystem, split, schema);
    List<IcebergColumnHandle> handles = deletes.addRowPositionColumn(fileColumns);
    TrinoInputFile file =
        isUseFileSizeFromMetadata(request.session())
            ? fileSystem.newInputFile(Location.of(split.path()), split.fileSize())
            : fileSystem.newInputFile(Location.of(split.path()));
    List<Object> decoderSettings =
        readers.getDecoderSettings(request.session(), split.fileFormat(), table);
    AggregatedMemoryContext memory = newAggregatedMemoryContext(request.memory());
    LocalMemoryContext scanContext = memory.newLocalMemoryContext("decoded scan");
    MemoryContext scanMemory =
        bytes -> {
          var _ = scanContext.setBytes(bytes);
        };
    SplitFilter filter =
        request
            .filter()
            .bindColumns(
                fileColumns, column -> constants.getConstantValue((IcebergColumnHandle) column));
    return IcebergColumns.toScanColumns(handles, schema, this::mayBeIdentityField)
        .map(columns ->
            new DecodedScan(
                file,
                split.fileSize(),
                split.start(),
                split.length(),
                decoderSettings,
                columns,
                table.getUnenforcedPredicate(),
                predicate,
                filter))
        .flatMap(scan ->
            scan.createPageSource(
                request.session().getQueryId(),
                request.dynamicFilter(),
                files,
                new DataFileReaderFactory(files, file, handles),
                scanMemory))
        .map(source -> projection.build(deletes.filterSource(source, fileColumns, memory)));
  }

  /**
   * Without a sequence number, all tables that contain a file share its cache entries. With one,
   * the entries belong to one commit of one table, which can add the file under two specs.
   */
  private boolean mayBeIdentityField(int fieldId) {
    return split.dataSequenceNumber().orElse(0) == 0 || partitions.isIdentitySource(fieldId);
  }

  private boolean isCacheable(List<IcebergColumnHandle> columns) {
    return split.fileFormat() != IcebergFileFormat.AVRO
        // Decrypted values must not be written to disk, or served to a query that lacks the key.
        && split.parquetFileDecryptionData().isEmpty()
        && PositionDeletes.hasOnlyPositionDeletes(split)
        && columns.stream().allMatch(column -> IcebergColumns.isStored(column, schema));
  }

  /**
   * Returns whether the delegate computes the result from the split's metadata, without opening the
   * file.
   */
  private boolean isAnsweredWithoutFile(
      List<IcebergColumnHandle> fileColumns, TupleDomain<IcebergColumnHandle> predicate) {
    return !predicate.overlaps(split.fileStatisticsDomain())
        || (split.deletes().isEmpty() && fileColumns.isEmpty());
  }

  private final class DataFileReaderFactory implements FileReaderFactory {
    private final SplitFiles files;
    private final TrinoInputFile file;
    private final List<IcebergColumnHandle> columns;

    DataFileReaderFactory(
        SplitFiles files, TrinoInputFile file, List<IcebergColumnHandle> columns) {
      this.files = files;
      this.file = file;
      this.columns = columns;
    }

    @Override
    public ConnectorPageSource createPageSource(
        long start, long length, TupleDomain<ColumnHandle> pruningPredicate, MemoryContext memory) {
      try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
        return files.callInScope(() ->
            readers
                .provider()
                .createPageSource(
                    request.session(),
                    columns,
                    schema,
                    spec,
                    partitionValues,
                    List.of(),
                    DynamicFilter.EMPTY,
                    dropRedundantDomains(
                        pruningPredicate.transformKeys(IcebergColumnHandle.class::cast)),
                    // The manifest's statistics are not part of the cache key, so they must not
                    // prune rows.
                    TupleDomain.all(),
                    split.path(),
                    start,
                    length,
                    split.fileSize(),
                    split.fileRecordCount(),
                    split.fileFormat(),
                    (IcebergTableCredentials) request.credentials().orElseThrow(),
                    split.dataSequenceNumber(),
                    split.fileFirstRowId(),
                    table.getNameMappingJson().map(NameMappingParser::fromJson),
                    newAggregatedMemoryContext(memory),
                    Optional.empty()));
      }
    }

    /**
     * Removes each domain that contains all of the file's values. It would prune nothing, but could
     * cause index reads.
     */
    private TupleDomain<IcebergColumnHandle> dropRedundantDomains(
        TupleDomain<IcebergColumnHandle> predicate) {
      return predicate.filter((column, domain) ->
          !domain.contains(split.fileStatisticsDomain().getDomain(column, domain.getType())));
    }

    @Override
    public List<RowGroupLayout> listRowGroups(long start, long length) throws IOException {
      Optional<NameMapping> mapping = table.getNameMappingJson().map(NameMappingParser::fromJson);
      List<FileColumn> fileColumns =
          columns.stream().map(column -> IcebergReaders.toFileColumn(column, mapping)).toList();
      return split.fileFormat() == IcebergFileFormat.ORC
          ? readers.rowGroupLister().listOrcStripes(file, start, length, fileColumns)
          : readers
              .rowGroupLister()
              .listParquetRowGroups(
                  file,
                  start,
                  length,
                  fileColumns,
                  getSettings().maxPageRowCount(),
                  IcebergAdapter.usesParquetPageIndex(request.session()));
    }

    @Override
    public ReaderSettings getSettings() {
      return readers.getReaderSettings(request.session(), split.fileFormat());
    }

    @Override
    public Location getLocation() {
      return file.location();
    }
  }
}
