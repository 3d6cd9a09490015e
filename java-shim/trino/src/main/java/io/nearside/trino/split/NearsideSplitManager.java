package io.nearside.trino.split;

import static io.trino.plugin.base.util.Closables.closeAllSuppress;

import io.nearside.bridge.config.CacheMode;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.NearsideSessionProperties;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableScan;
import io.nearside.trino.expression.FilterHint;
import io.nearside.trino.internals.PlannerInternals;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import java.util.Optional;
import java.util.Set;

/** Assigns each of the delegate's splits to a worker, and wraps it in a {@link NearsideSplit}. */
public final class NearsideSplitManager implements ConnectorSplitManager {
  private final TableFormat format;
  private final ConnectorSplitManager delegate;
  private final CatalogCache catalog;
  private final FunctionSplitSourceFactory functionSplits;

  public NearsideSplitManager(
      TableFormat format, CatalogCache catalog, FunctionSplitSourceFactory functionSplits) {
    this.format = format;
    this.delegate = format.getDelegate().getSplitManager();
    this.catalog = catalog;
    this.functionSplits = functionSplits;
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table,
      Set<ColumnHandle> dynamicFilterColumns,
      Constraint constraint) {
    ConnectorSplitSource delegateSource =
        delegate.getSplits(transaction, session, table, dynamicFilterColumns, constraint);
    try {
      TableScan scan = format.describeScan(transaction, session, table);
      if (!dynamicFilterColumns.isEmpty()) {
        // The size is unknown, because a dynamic filter may still prune most of the table.
        scan.description().setExpectedSize(0, 0);
      }
      scan.description().setUser(session.getUser());
      boolean isSampled = PlannerInternals.isPlanningSample();
      CacheMode cacheMode = NearsideSessionProperties.getCacheMode(session);
      boolean usesFilterHint =
          cacheMode != CacheMode.OFF
              && NearsideSessionProperties.isScanCacheEnabled(session)
              && NearsideSessionProperties.isExpressionPushdownEnabled(session);
      Optional<byte[]> filterHint =
          usesFilterHint
              ? FilterHint.encodeConstraint(constraint, format::getColumnId)
              : Optional.empty();
      return new NearsideSplitSource(
          delegateSource,
          new SplitAssigner(format, catalog, session, scan, cacheMode),
          isSampled,
          filterHint);
    } catch (RuntimeException e) {
      closeAllSuppress(e, delegateSource);
      throw e;
    }
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableFunctionHandle function) {
    return functionSplits
        .createSplitSource(transaction, session, function)
        .orElseGet(() -> delegate.getSplits(transaction, session, function));
  }
}
