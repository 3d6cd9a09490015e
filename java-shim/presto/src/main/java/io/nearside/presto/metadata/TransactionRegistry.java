package io.nearside.presto.metadata;

import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.connector.TransactionTracker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The open transactions of a catalog, on the coordinator. This class is thread-safe. */
public final class TransactionRegistry {
  /** The transaction and the cache mode of a query. */
  static final class QueryState {
    final TransactionState transaction;
    final CacheMode cacheMode;

    private QueryState(TransactionState transaction, CacheMode cacheMode) {
      this.transaction = transaction;
      this.cacheMode = cacheMode;
    }
  }

  private final ConnectorCache<?> connectorCache;
  private final Map<ConnectorTransactionHandle, TransactionState> transactions =
      new ConcurrentHashMap<>();

  /** Presto passes a query id to the directory lister, but no transaction handle. */
  private final Map<String, QueryState> queriesById = new ConcurrentHashMap<>();

  public TransactionRegistry(ConnectorCache<?> connectorCache) {
    this.connectorCache = connectorCache;
  }

  public void beginTransaction(ConnectorTransactionHandle handle) {
    transactions.put(handle, createState());
  }

  /** Returns the transaction's state, or a new, unregistered state if it has already ended. */
  public TransactionState getState(ConnectorTransactionHandle handle) {
    TransactionState transaction = transactions.get(handle);
    return transaction == null ? createState() : transaction;
  }

  /** Associates a query with its transaction, unless the transaction has already ended. */
  public void registerQuery(
      ConnectorTransactionHandle handle, String queryId, CacheMode cacheMode) {
    transactions.computeIfPresent(
        handle,
        (key, transaction) -> {
          transaction.getQueryIds().add(queryId);
          queriesById.put(queryId, new QueryState(transaction, cacheMode));
          return transaction;
        });
  }

  /** Removes the transaction and calls {@link TransactionTracker#finishTransaction}. */
  public void finishTransaction(ConnectorTransactionHandle handle, boolean isCommitted) {
    TransactionState transaction = transactions.remove(handle);
    if (transaction == null) {
      return;
    }
    transaction.getQueryIds().forEach(queriesById::remove);
    try {
      transaction.getTracker().finishTransaction(isCommitted);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns empty until {@link #registerQuery} has been called for {@code queryId}. */
  Optional<QueryState> findQuery(String queryId) {
    return Optional.ofNullable(queriesById.get(queryId));
  }

  private TransactionState createState() {
    return new TransactionState(new TransactionTracker(connectorCache));
  }
}
