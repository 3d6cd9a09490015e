package io.nearside.trino.hive.planning;

import com.google.common.base.Splitter;
import io.nearside.bridge.metadata.EventBatch;
import io.nearside.trino.internals.HiveInternals;
import io.trino.hive.thrift.metastore.NotificationEvent;
import io.trino.hive.thrift.metastore.NotificationEventRequest;
import io.trino.hive.thrift.metastore.ThriftHiveMetastore.Iface;
import io.trino.plugin.hive.metastore.thrift.ThriftMetastoreClient;
import io.trino.plugin.hive.metastore.thrift.TokenAwareMetastoreClientFactory;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import org.apache.thrift.TException;

/**
 * Reads a Hive Metastore's notification log. It uses Trino's connections, but calls Thrift
 * directly, because Trino's client has no methods for the log.
 */
final class NotificationLog implements AutoCloseable {
  static final int MAX_BATCH_SIZE = 500;

  private static final int MAX_IDLE_CONNECTIONS = 4;

  /** The only listener that writes the log. HCatalog's NotificationListener publishes to JMS. */
  private static final String LISTENER_CLASS =
      "org.apache.hive.hcatalog.listener.DbNotificationListener";

  private static final List<String> LISTENER_SETTINGS =
      List.of("hive.metastore.transactional.event.listeners", "hive.metastore.event.listeners");

  private final TokenAwareMetastoreClientFactory clientFactory;

  /** Used in FIFO order, so that no connection stays idle until a firewall drops it. */
  private final Queue<Connection> idleConnections = new ArrayBlockingQueue<>(MAX_IDLE_CONNECTIONS);

  private volatile boolean closed;

  /** The metastore is reachable, but has no listener that writes the log. */
  static final class LogDisabledException extends TException {
    private static final long serialVersionUID = 1;

    LogDisabledException() {
      super(
          "the metastore has no notification log. Add %s to its %s"
              .formatted(LISTENER_CLASS, LISTENER_SETTINGS.getFirst()));
    }
  }

  private record Connection(ThriftMetastoreClient client, Iface thriftClient) {}

  private interface ThriftCall<T> {
    T invoke(Iface metastore) throws TException;
  }

  NotificationLog(TokenAwareMetastoreClientFactory clientFactory) {
    this.clientFactory = clientFactory;
  }

  long getLatestEventId() throws TException {
    return executeCall(metastore -> metastore.getCurrentNotificationEventId().getEventId());
  }

  EventBatch readEventsAfter(long eventId) throws TException {
    NotificationEventRequest request = new NotificationEventRequest(eventId);
    request.setMaxEvents(MAX_BATCH_SIZE);
    EventBatch batch = new EventBatch();
    for (NotificationEvent event :
        executeCall(metastore -> metastore.getNextNotification(request).getEvents())) {
      batch.addEvent(
          event.getEventId(),
          event.getEventType(),
          event.getDbName(),
          event.getTableName(),
          event.getMessage());
    }
    return batch;
  }

  @Override
  public void close() {
    closed = true;
    closeIdleConnections();
  }

  private <T> T executeCall(ThriftCall<T> call) throws TException {
    Connection pooledConnection = idleConnections.poll();
    Connection connection = pooledConnection == null ? openConnection() : pooledConnection;
    try {
      // An unchanged event id is meaningful only if a listener writes the log. Check each new
      // connection, because the metastore may have been restarted without the listener.
      if (pooledConnection == null) {
        checkListener(connection.thriftClient());
      }
      T result = call.invoke(connection.thriftClient());
      if (closed || !idleConnections.offer(connection)) {
        connection.client().close();
      }
      return result;
    } catch (TException | RuntimeException e) {
      connection.client().close();
      closeIdleConnections();
      throw e;
    }
  }

  private Connection openConnection() throws TException {
    ThriftMetastoreClient client = clientFactory.createMetastoreClient(Optional.empty());
    try {
      return new Connection(client, HiveInternals.getThriftClient(client));
    } catch (RuntimeException | Error e) {
      client.close();
      throw e;
    }
  }

  private static void checkListener(Iface metastore) throws TException {
    for (String setting : LISTENER_SETTINGS) {
      String listeners = metastore.getConfigValue(setting, "");
      if (Splitter.on(',').trimResults().splitToList(listeners).contains(LISTENER_CLASS)) {
        return;
      }
    }
    throw new LogDisabledException();
  }

  private void closeIdleConnections() {
    for (Connection connection; (connection = idleConnections.poll()) != null; ) {
      connection.client().close();
    }
  }
}
