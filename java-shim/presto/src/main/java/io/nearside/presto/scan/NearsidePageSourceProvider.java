package io.nearside.presto.scan;

import com.facebook.presto.common.type.Type;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.hive.HiveColumnHandle;
import com.facebook.presto.spi.ColumnHandle;
import com.facebook.presto.spi.ConnectorPageSource;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.RecordCursor;
import com.facebook.presto.spi.RecordPageSource;
import com.facebook.presto.spi.SplitContext;
import com.facebook.presto.spi.connector.ConnectorPageSourceProvider;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.google.common.collect.Lists;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.filesystem.SplitCompletion;
import io.nearside.presto.filesystem.SplitScope;
import io.nearside.presto.split.NearsideSplit;
import java.util.List;

/** Creates each Hive page source inside the {@link SplitScope} of its split. */
public final class NearsidePageSourceProvider implements ConnectorPageSourceProvider {
  private final ConnectorPageSourceProvider delegate;
  private final CatalogCache catalog;
  private final TypeManager typeManager;

  public NearsidePageSourceProvider(
      ConnectorPageSourceProvider delegate, CatalogCache catalog, TypeManager typeManager) {
    this.delegate = delegate;
    this.catalog = catalog;
    this.typeManager = typeManager;
  }

  @Override
  public ConnectorPageSource createPageSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorSplit split,
      ConnectorTableLayoutHandle layout,
      List<ColumnHandle> columns,
      SplitContext context) {
    NearsideSplit nearsideSplit = (NearsideSplit) split;
    SplitScope scope = new SplitScope(catalog, session, nearsideSplit, context.isCacheable());
    try {
      ConnectorPageSource source =
          scope.callInScope(() ->
              delegate.createPageSource(
                  transaction, session, nearsideSplit.getHiveSplit(), layout, columns, context));
      return wrapSource(
          source, Lists.transform(columns, this::getColumnType), scope.getCompletion());
    } catch (RuntimeException | Error e) {
      scope.getCompletion().close();
      throw e;
    }
  }

  /** Preserves the type {@link RecordPageSource}, because the engine reads its cursor directly. */
  static ConnectorPageSource wrapSource(
      ConnectorPageSource source, List<Type> columnTypes, SplitCompletion completion) {
    if (!(source instanceof RecordPageSource)) {
      return new NearsidePageSource(source, completion);
    }
    RecordCursor cursor = ((RecordPageSource) source).getCursor();
    return new RecordPageSource(columnTypes, new NearsideRecordCursor(cursor, completion));
  }

  private Type getColumnType(ColumnHandle column) {
    return typeManager.getType(((HiveColumnHandle) column).getTypeSignature());
  }
}
