package io.nearside.bridge.split;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.protocol.Protocol;
import io.nearside.shaded.protobuf.ByteString;

/** On a worker: the query, the table and the coordinator's assignment of one split. */
public final class SplitContext {
  private final Protocol.OpenSplitRequest.Builder request = Protocol.OpenSplitRequest.newBuilder();

  /**
   * Describes a split. Until {@link #setAssignment} is called, it is admitted unconditionally.
   *
   * @param partition empty for an unpartitioned table
   */
  public SplitContext(
      String queryId, String schema, String table, String partition, AccessMode accessMode) {
    request
        .setQueryId(queryId)
        .setSchema(schema)
        .setTable(table)
        .setPartition(partition)
        .setAccessMode(ModeMessages.toMessage(accessMode));
  }

  /** Sets the values of the split's JSON properties {@code stamp} and {@code ticket}. */
  public SplitContext setAssignment(byte[] stamp, long ticket) {
    request.setAssignment(
        Protocol.OpenSplitRequest.Assignment.newBuilder()
            .setStamp(ByteString.copyFrom(stamp))
            .setTicket(ticket));
    return this;
  }

  /**
   * If false, the split is treated as assigned to another worker: it is served from the cache but
   * not admitted. The default is true.
   */
  public SplitContext setAdmissionAllowed(boolean isAllowed) {
    request.setIsAdmissionDisabled(!isAllowed);
    return this;
  }

  /** Limits the tables in {@code scope} to a total of {@code maxBytes} on this worker. */
  public SplitContext setEngineQuota(QuotaScope scope, long maxBytes) {
    request.setEngineQuota(
        Protocol.OpenSplitRequest.EngineQuota.newBuilder()
            .setScope(Protocol.OpenSplitRequest.EngineQuota.Scope.valueOf("SCOPE_" + scope.name()))
            .setMaxBytes(maxBytes));
    return this;
  }

  byte[] serialize() {
    return request.build().toByteArray();
  }
}
