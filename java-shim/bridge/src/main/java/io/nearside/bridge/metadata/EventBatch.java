package io.nearside.bridge.metadata;

import io.nearside.bridge.protocol.Protocol;
import org.jspecify.annotations.Nullable;

/** Consecutive events of a Hive Metastore's notification log. */
public final class EventBatch {
  private final Protocol.EventBatch.Builder batch = Protocol.EventBatch.newBuilder();

  public void addEvent(
      long id,
      String eventType,
      @Nullable String schema,
      @Nullable String table,
      @Nullable String message) {
    batch.addEvents(
        Protocol.EventBatch.Event.newBuilder()
            .setId(id)
            .setEventType(nullToEmpty(eventType))
            .setSchema(nullToEmpty(schema))
            .setTable(nullToEmpty(table))
            .setMessage(nullToEmpty(message)));
  }

  Protocol.EventBatch toMessage(long logPosition, long latestEventId) {
    return batch.setLogPosition(logPosition).setLatestEventId(latestEventId).build();
  }

  private static String nullToEmpty(@Nullable String text) {
    return text == null ? "" : text;
  }
}
