package io.nearside.trino.adapter;

import static com.google.inject.util.Modules.EMPTY_MODULE;

import io.airlift.log.Logger;
import io.nearside.trino.filesystem.FileScope;
import io.trino.plugin.iceberg.IcebergColumnHandle;
import io.trino.plugin.iceberg.IcebergConnectorFactory;
import io.trino.plugin.iceberg.IcebergSessionProperties;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.delete.DeleteManager;
import io.trino.plugin.iceberg.delete.DeletePageSourceProvider;
import io.trino.plugin.iceberg.delete.PageFilter;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.MemoryContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.iceberg.Schema;

/** Calls the Iceberg connector. Only Iceberg's plugin directory can load this class. */
public final class IcebergAdapter {
  private static final Logger log = Logger.get(IcebergAdapter.class);

  /** The catalog properties of Trino 483 with this prefix now belong to a cache manager. */
  private static final String MEMORY_CACHE_PREFIX = "fs.memory-cache.";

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
    Map<String, String> supportedProperties = new HashMap<>(properties);
    if (supportedProperties.keySet().removeIf(name -> name.startsWith(MEMORY_CACHE_PREFIX))) {
      log.warn(
          "Ignoring the %s* properties of catalog %s. Set them in a file with cache-manager.name=memory",
          MEMORY_CACHE_PREFIX, catalogName);
    }
    return IcebergConnectorFactory.createConnector(
        catalogName,
        supportedProperties,
        isCacheEnabled ? new MetadataCacheBypass(context) : context,
        EMPTY_MODULE,
        Optional.empty());
  }

  /** Returns whether the Parquet reader prunes pages by the page index. */
  public static boolean usesParquetPageIndex(ConnectorSession session) {
    return IcebergSessionProperties.isParquetUseColumnIndex(session);
  }

  /**
   * Loads the deletes of {@code split}, which must not have equality deletes.
   *
   * @param memory receives the size of the deleted positions
   */
  public static Optional<PageFilter> loadPositionDeletes(
      ConnectorContext context,
      IcebergSplit split,
      List<IcebergColumnHandle> columns,
      Schema schema,
      DeleteManager.DeletionVectorReader vectorReader,
      DeletePageSourceProvider fileReader,
      MemoryContext memory) {
    return new DeleteManager(context.getTypeManager(), context.getBlocksHashFactory(), () -> {})
        .getDeletePageFilter(
            split.path(),
            split.dataSequenceNumber(),
            split.deletes(),
            columns,
            schema,
            OptionalLong.empty(),
            OptionalLong.empty(),
            vectorReader,
            fileReader,
            memory);
  }
}
