package io.nearside.bridge.metadata;

import org.jspecify.annotations.Nullable;

/**
 * The hashed name of a table or of a partition. It can be created once any cache has been opened.
 */
public final class TableKey {
  private final String schema;
  private final String table;
  private final long hash;

  public TableKey(String schema, String table) {
    this(schema, table, null);
  }

  private TableKey(String schema, String table, @Nullable String partition) {
    this.schema = schema;
    this.table = table;
    hash = NativeMetadata.hashTableName(schema, table, partition);
  }

  /**
   * Returns the key of a partition of this table.
   *
   * @param name in Hive's format, such as {@code day=2027-01-03/hour=5}
   */
  public TableKey withPartition(String name) {
    return new TableKey(schema, table, name);
  }

  /** Returns the hash, which is the same on every node. */
  public long getHash() {
    return hash;
  }
}
