package io.nearside.bridge.metadata;

import io.nearside.bridge.protocol.Protocol;
import java.util.List;

/** A new partition that is ready to be preloaded. */
public final class Preload {
  private final Protocol.MetadataResponse.Preload message;

  Preload(Protocol.MetadataResponse.Preload message) {
    this.message = message;
  }

  public String getSchema() {
    return message.getSchema();
  }

  public String getTable() {
    return message.getTable();
  }

  public String getPartition() {
    return message.getPartition();
  }

  /** Returns the columns to load, or an empty list to load all columns. */
  public List<String> getColumns() {
    return message.getColumnsList();
  }
}
