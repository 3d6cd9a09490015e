package io.nearside.bridge.split;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.protocol.Protocol;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** What the coordinator knows about a table scan before it has any split. */
public final class ScanDescription {
  /** The metastore parameter of a table or a partition that enables or disables caching it. */
  public static final String CACHE_TAG = "nearside.cache";

  /** The metastore parameter of a table that limits caching to its most recent partitions. */
  private static final String LAST_TAG = "nearside.last";

  private final Protocol.BeginScanRequest.Builder request = Protocol.BeginScanRequest.newBuilder();

  public ScanDescription(String schema, String table, Map<String, String> tableParameters) {
    request.setSchema(schema).setTable(table);
    Optional.ofNullable(tableParameters.get(CACHE_TAG)).ifPresent(request::setCacheTag);
    Optional.ofNullable(tableParameters.get(LAST_TAG)).ifPresent(request::setLastTag);
  }

  /** Sets estimates for the whole scan. Zero means unknown. */
  public ScanDescription setExpectedSize(long expectedBytes, long expectedPartitionCount) {
    request.setExpectedBytes(expectedBytes).setExpectedPartitionCount(expectedPartitionCount);
    return this;
  }

  /** Sets the columns that the scan reads, out of the {@code tableColumnCount} in the files. */
  public ScanDescription setColumns(Set<String> columnNames, int tableColumnCount) {
    request
        .clearColumns()
        .addAllColumns(new TreeSet<>(columnNames))
        .setTableColumnCount(tableColumnCount);
    return this;
  }

  /**
   * Sets the user. Only a scan with a user is recorded in the access history, which counts distinct
   * users but does not store their names.
   */
  public ScanDescription setUser(String user) {
    request.setUser(user);
    return this;
  }

  byte[] serialize(CacheMode mode, AccessMode accessMode) {
    return request
        .setCacheMode(ModeMessages.toMessage(mode))
        .setAccessMode(ModeMessages.toMessage(accessMode))
        .build()
        .toByteArray();
  }
}
