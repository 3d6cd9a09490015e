package io.nearside.trino.iceberg;

import static io.trino.plugin.iceberg.IcebergErrorCode.ICEBERG_BAD_DATA;
import static io.trino.plugin.iceberg.IcebergErrorCode.ICEBERG_CANNOT_OPEN_SPLIT;
import static io.trino.plugin.iceberg.IcebergUtil.getColumnHandle;

import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableList;
import io.airlift.slice.Slice;
import io.nearside.trino.adapter.IcebergAdapter;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.memory.context.LocalMemoryContext;
import io.trino.plugin.hive.TransformConnectorPageSource;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.delete.DeleteFile;
import io.trino.plugin.iceberg.delete.DeletionVector;
import io.trino.plugin.iceberg.delete.PageFilter;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSession;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;

/**
 * Applies a split's position deletes or deletion vector above the scan cache, with Trino's delete
 * filter. Row positions are cached as an additional column, so a new delete file invalidates
 * nothing.
 */
record PositionDeletes(
    IcebergReaders readers,
    ConnectorSession session,
    TrinoFileSystem fileSystem,
    IcebergSplit split,
    Schema schema) {
  /**
   * Returns false if {@code split} has equality deletes. Their state is shared by a scan's splits,
   * and only the delegate's page source provider has it.
   */
  static boolean hasOnlyPositionDeletes(IcebergSplit split) {
    return split.deletes().stream()
        .allMatch(delete -> delete.content() == FileContent.POSITION_DELETES);
  }

  /** Returns the columns that the source of {@link #filterSource} must have. */
  List<IcebergColumnHandle> addRowPositionColumn(List<IcebergColumnHandle> columns) {
    if (split.deletes().isEmpty()) {
      return columns;
    }
    return ImmutableList.<IcebergColumnHandle>builder()
        .addAll(columns)
        .add(getColumnHandle(MetadataColumns.ROW_POSITION, readers.context().getTypeManager()))
        .build();
  }

  ConnectorPageSource filterSource(
      ConnectorPageSource source,
      List<IcebergColumnHandle> columns,
      AggregatedMemoryContext memory) {
    if (split.deletes().isEmpty()) {
      return source;
    }
    Supplier<Optional<PageFilter>> filter =
        Suppliers.memoize(() -> loadFilter(addRowPositionColumn(columns), memory));
    ConnectorPageSource filteredSource =
        TransformConnectorPageSource.create(
            source,
            page -> {
              try {
                filter.get().ifPresent(deletes -> deletes.applyFilter(page));
                return page;
              } catch (RuntimeException e) {
                // The delegate reports a corrupt delete file with this error code.
                throw e instanceof TrinoException ? e : new TrinoException(ICEBERG_BAD_DATA, e);
              }
            });
    TransformConnectorPageSource.Builder projection =
        TransformConnectorPageSource.builder().forceTransforms();
    IntStream.range(0, columns.size()).forEach(projection::column);
    return projection.build(filteredSource);
  }

  private Optional<PageFilter> loadFilter(
      List<IcebergColumnHandle> columns, AggregatedMemoryContext memory) {
    LocalMemoryContext positionsMemory = memory.newLocalMemoryContext("deleted positions");
    return IcebergAdapter.loadPositionDeletes(
        readers.context(),
        split,
        columns,
        schema,
        this::readDeletionVector,
        (file, deleteColumns, predicate) ->
            readers
                .provider()
                .openDeleteFile(
                    session,
                    fileSystem,
                    file,
                    deleteColumns,
                    predicate,
                    memory.newAggregatedMemoryContext()),
        bytes -> {
          var _ = positionsMemory.setBytes(bytes);
        });
  }

  private DeletionVector readDeletionVector(DeleteFile file) {
    try (TrinoInput input =
        fileSystem.newInputFile(Location.of(file.path()), file.fileSizeInBytes()).newInput()) {
      Slice blob =
          input.readFully(
              file.contentOffset().orElseThrow(), file.contentSizeInBytes().orElseThrow());
      return DeletionVector.builder().deserialize(blob).build().orElseThrow();
    } catch (IOException e) {
      throw new TrinoException(
          ICEBERG_CANNOT_OPEN_SPLIT, "Cannot read the deletion vector in " + file.path(), e);
    }
  }
}
