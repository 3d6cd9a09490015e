package io.nearside.trino.split;

import static io.trino.plugin.base.util.Closables.closeAllSuppress;

import io.nearside.bridge.split.SplitContext;
import io.nearside.trino.adapter.ForwardingPageSourceProvider;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.NearsideSessionProperties;
import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.catalog.SplitReader;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.expression.ScanFilter;
import io.nearside.trino.expression.ScanFilterLoader;
import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.filesystem.StorageAccess;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SchemaTableName;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Opens each split so that its file reads and its scan go through the cache. */
public final class NearsidePageSourceProvider extends ForwardingPageSourceProvider {
  private final TableFormat format;
  private final CatalogCache catalog;
  private final SystemSplitReader systemSplitReader;
  private final ScanFilterLoader filterLoader;

  public NearsidePageSourceProvider(
      ConnectorPageSourceProvider delegate,
      TableFormat format,
      CatalogCache catalog,
      SystemSplitReader systemSplitReader,
      ScanFilterLoader filterLoader) {
    super(delegate);
    this.format = format;
    this.catalog = catalog;
    this.systemSplitReader = systemSplitReader;
    this.filterLoader = filterLoader;
  }

  @Override
  public ConnectorPageSource createPageSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorSplit split,
      ConnectorTableHandle table,
      Optional<ConnectorTableCredentials> credentials,
      List<ColumnHandle> columns,
      DynamicFilter dynamicFilter,
      MemoryContext memory) {
    ScanFilter filter = filterLoader.loadFilter(getFilterHint(split), session, columns);
    Function<ConnectorSplit, PageSourceRequest> requestFactory =
        delegateSplit ->
            new PageSourceRequest(
                transaction,
                session,
                delegateSplit,
                table,
                credentials,
                columns,
                dynamicFilter,
                memory,
                filter);
    Function<NearsideSplit, ConnectorPageSource> opener =
        wrapper -> openSplit(wrapper, requestFactory.apply(wrapper.getDelegate()));
    return switch (split) {
      case NearsideSplit wrapper -> opener.apply(wrapper);
      case SplitBundle bundle -> new BundlePageSource(bundle, opener);
      default -> openSystemSplit(requestFactory.apply(split));
    };
  }

  @Deprecated
  @Override
  @SuppressWarnings("InlineMeSuggester") // The deprecation is inherited from the SPI.
  public ConnectorPageSource createPageSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorSplit split,
      ConnectorTableHandle table,
      Optional<ConnectorTableCredentials> credentials,
      List<ColumnHandle> columns,
      DynamicFilter dynamicFilter) {
    return createPageSource(
        transaction,
        session,
        split,
        table,
        credentials,
        columns,
        dynamicFilter,
        MemoryContext.NO_LIMIT);
  }

  private static byte @Nullable [] getFilterHint(ConnectorSplit split) {
    return switch (split) {
      case NearsideSplit wrapper -> wrapper.getFilterHint();
      case SplitBundle bundle -> bundle.splits().getFirst().getFilterHint();
      default -> null;
    };
  }

  /** The delegate's system tables read no table data, so they bypass the cache. */
  private ConnectorPageSource openSystemSplit(PageSourceRequest request) {
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      return systemSplitReader
          .createPageSource(request.split(), request.columns())
          .orElseGet(() -> request.createPageSource(delegate));
    }
  }

  private ConnectorPageSource openSplit(NearsideSplit split, PageSourceRequest request) {
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      SplitReader reader = format.createSplitReader(request, split.getTableIdentity());
      boolean isScanCacheEnabled = NearsideSessionProperties.isScanCacheEnabled(request.session());
      long splitBytes = format.getFileRange(request.split()).length();
      SplitFiles files = openFiles(split, request, reader);
      try {
        ConnectorPageSource source =
            files.callInScope(() ->
                (isScanCacheEnabled
                        ? reader.createCachingPageSource(files)
                        : Optional.<ConnectorPageSource>empty())
                    .orElseGet(() -> request.createPageSource(delegate)));
        return new NearsidePageSource(source, files, splitBytes);
      } catch (RuntimeException | Error e) {
        closeAllSuppress(e, files);
        throw e;
      }
    }
  }

  private SplitFiles openFiles(NearsideSplit split, PageSourceRequest request, SplitReader reader) {
    StorageAccess storageAccess = catalog.storageAccess();
    SchemaTableName tableName = format.getTableName(request.table());
    SplitContext context =
        new SplitContext(
                request.session().getQueryId(),
                tableName.getSchemaName(),
                tableName.getTableName(),
                reader.getPartitionName(),
                storageAccess.getAccessMode(request.session().getIdentity()))
            .setAssignment(split.getStamp(), split.getTicket());
    return new SplitFiles(
        catalog.getCache().openSplit(context), reader, storageAccess.hasDynamicEndpoints());
  }
}
