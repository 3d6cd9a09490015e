package io.nearside.bridge.stats;

import io.nearside.bridge.protocol.Protocol;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** The arguments of one read of a system table. A table ignores those that do not apply to it. */
public final class SystemTableRequest {
  private final Protocol.SystemTableRequest.Builder request =
      Protocol.SystemTableRequest.newBuilder();

  public SystemTableRequest(SystemTableId table) {
    request.setTable(table.toMessage());
  }

  /**
   * Limits the rows to those about the given tables. By default all tables are visible.
   *
   * @param tableHashes the {@code TableKey} hash of each table
   */
  public SystemTableRequest setVisibleTables(Collection<Long> tableHashes) {
    request.setVisibleTables(Protocol.TableKeys.newBuilder().addAllKeys(tableHashes));
    return this;
  }

  /** Sets the value of {@code cache_nodes.ring_share}, which is null by default. */
  public SystemTableRequest setRingShare(double ringShare) {
    request.setRingShare(ringShare);
    return this;
  }

  /** Overrides the advisor's scorer with a user's argument, unless {@code scorer} is null. */
  public SystemTableRequest setScorer(@Nullable String scorer) {
    if (scorer != null) {
      request.setScorer(scorer);
    }
    return this;
  }

  /** Overrides the advisor's capacity with a size such as {@code 2TB}, unless it is null. */
  public SystemTableRequest setCapacity(@Nullable String capacity) {
    if (capacity != null) {
      request.setCapacity(capacity);
    }
    return this;
  }

  byte[] serialize() {
    return request.build().toByteArray();
  }
}
