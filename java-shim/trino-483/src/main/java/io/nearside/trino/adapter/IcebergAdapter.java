package io.nearside.trino.adapter;

import static com.google.inject.util.Modules.EMPTY_MODULE;

import io.nearside.trino.filesystem.FileScope;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergConnectorFactory;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.delete.DeleteManager;
import io.trino.plugin.iceberg.delete.DeletePageSourceProvider;
import io.trino.plugin.iceberg.delete.PageFilter;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.MemoryContext;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.iceberg.Schema;

/** Calls the Iceberg connector. Only Iceberg's plugin directory can load this class. */
public final class IcebergAdapter {
  private IcebergAdapter() {}

  /**
   * Creates the connector.
   *
   * @param isCacheEnabled whether reads within a {@link FileScope} must bypass the metadata cache
   */
  public static Connector createConnector(
      String catalogName,
      Map<String, String> properties,
      ConnectorContext context,
      boolean isCacheEnabled) {
    return IcebergConnectorFactory.createConnector(
        catalogName,
        properties,
        context,
        isCacheEnabled ? MetadataCacheBypass::installBinding : EMPTY_MODULE,
        Optional.empty());
  }

  /** Returns whether the Parquet reader prunes pages by the page index. */
  public static boolean usesParquetPageIndex(ConnectorSession session) {
    return false;
  }

  /**
   * Loads the deletes of {@code split}, which must not have equality deletes.
   *
   * @param memory unused, because this release does not account for the deleted positions
   */
  public static Optional<PageFilter> loadPositionDeletes(
      ConnectorContext context,
      IcebergSplit split,
      List<IcebergColumnHandle> columns,
      Schema schema,
      DeleteManager.DeletionVectorReader vectorReader,
      DeletePageSourceProvider fileReader,
      MemoryContext memory) {
    return new DeleteManager(context.getTypeManager(), Optional.empty())
        .getDeletePageFilter(
            split.path(),
            split.dataSequenceNumber(),
            split.deletes(),
            columns,
            schema,
            OptionalLong.empty(),
            OptionalLong.empty(),
            vectorReader,
            fileReader);
  }
}
