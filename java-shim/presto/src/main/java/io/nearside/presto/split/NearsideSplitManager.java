package io.nearside.presto.split;

import com.facebook.presto.hive.HiveTableLayoutHandle;
import com.facebook.presto.hive.HiveTransactionManager;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorSplitSource;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.connector.ConnectorSplitManager;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.catalog.NearsideSessionProperties;
import io.nearside.presto.metadata.TransactionMetastore;
import io.nearside.presto.metadata.TransactionRegistry;

/** Wraps each of the Hive connector's split sources in a {@link NearsideSplitSource}. */
public final class NearsideSplitManager implements ConnectorSplitManager {
  private final ConnectorSplitManager delegate;
  private final HiveTransactionManager transactionManager;
  private final CatalogCache catalog;
  private final TransactionRegistry transactions;

  public NearsideSplitManager(
      ConnectorSplitManager delegate,
      HiveTransactionManager transactionManager,
      CatalogCache catalog,
      TransactionRegistry transactions) {
    this.delegate = delegate;
    this.transactionManager = transactionManager;
    this.catalog = catalog;
    this.transactions = transactions;
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableLayoutHandle layout,
      SplitSchedulingContext schedulingContext) {
    // This must come first, because the delegate starts to list directories immediately.
    transactions.registerQuery(
        transaction, session.getQueryId(), NearsideSessionProperties.getCacheMode(session));
    ConnectorSplitSource source =
        delegate.getSplits(transaction, session, layout, schedulingContext);
    try {
      TransactionMetastore metastore =
          new TransactionMetastore(transactionManager.get(transaction), session);
      return new NearsideSplitSource(
          source, catalog, session, (HiveTableLayoutHandle) layout, metastore);
    } catch (RuntimeException e) {
      source.close();
      throw e;
    }
  }
}
