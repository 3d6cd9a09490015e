package io.nearside.presto.split;

import static com.facebook.presto.hive.HivePartition.UNPARTITIONED_ID;

import com.facebook.presto.hive.HiveSplit;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.HostAddress;
import com.facebook.presto.spi.NodeProvider;
import com.facebook.presto.spi.SplitWeight;
import com.facebook.presto.spi.schedule.NodeSelectionStrategy;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.collect.Lists;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitPlacement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A Hive split with the coordinator's cache metadata and worker assignment. The names of the JSON
 * properties must not change, because nodes with different releases exchange splits in an upgrade.
 */
public final class NearsideSplit implements ConnectorSplit {
  private final HiveSplit delegate;
  private final byte[] stamp;
  private final String fileVersion;
  private final NodeSelectionStrategy nodeSelectionStrategy;
  private final long deserializedTicket;

  /** Null on a worker, and for a split that keeps the Hive connector's addresses. */
  private final @Nullable SplitPlacement<HostAddress> placement;

  /** Deserializes a split on a worker. */
  @JsonCreator
  public NearsideSplit(
      @JsonProperty("delegate") ConnectorSplit delegate,
      @JsonProperty("stamp") byte[] stamp,
      @JsonProperty("version") String fileVersion,
      @JsonProperty("ticket") long ticket) {
    this.delegate = (HiveSplit) delegate;
    this.stamp = stamp;
    this.fileVersion = fileVersion;
    // A worker uses the strategy only to decide whether the fragment result cache applies.
    nodeSelectionStrategy =
        fileVersion.isEmpty()
            ? NodeSelectionStrategy.NO_PREFERENCE
            : delegate.getNodeSelectionStrategy();
    deserializedTicket = ticket;
    placement = null;
  }

  /** Creates a split on the coordinator. */
  NearsideSplit(HiveSplit delegate, SplitAssignment<HostAddress> assignment, String fileVersion) {
    this.delegate = delegate;
    stamp = assignment.getStamp();
    this.fileVersion = fileVersion;
    nodeSelectionStrategy = delegate.getNodeSelectionStrategy();
    deserializedTicket = SplitAssignment.UNPLACED_TICKET;
    placement = assignment.getPlacement();
  }

  /** Returns the partition name of {@code split}, or an empty string for an unpartitioned table. */
  public static String getPartitionName(HiveSplit split) {
    String partitionName = split.getPartitionName();
    return partitionName.equals(UNPARTITIONED_ID.getPartitionName()) ? "" : partitionName;
  }

  public HiveSplit getHiveSplit() {
    return delegate;
  }

  /** The declared type makes Presto's handle resolver serialize the delegate with its type id. */
  @JsonProperty("delegate")
  public ConnectorSplit getDelegate() {
    return delegate;
  }

  /** See {@link SplitAssignment#getStamp}. */
  @JsonProperty("stamp")
  public byte[] getStamp() {
    return stamp;
  }

  /**
   * Returns a string that identifies the file's content in the keys of Presto's caches, or an empty
   * string if this split must bypass those caches.
   */
  @JsonProperty("version")
  public String getFileVersion() {
    return fileVersion;
  }

  /** See {@link SplitPlacement#getTicket}. */
  @JsonProperty("ticket")
  public long getTicket() {
    return placement == null ? deserializedTicket : placement.getTicket();
  }

  @Override
  public NodeSelectionStrategy getNodeSelectionStrategy() {
    return nodeSelectionStrategy;
  }

  /** Presto takes the first node with free capacity, and the placement lists its best node last. */
  @Override
  public List<HostAddress> getPreferredNodes(NodeProvider nodeProvider) {
    return placement == null
        ? delegate.getPreferredNodes(nodeProvider)
        : Lists.reverse(placement.recordSchedulingAttempt());
  }

  /** Returns the split's key in Presto's fragment result cache. */
  @Override
  public Object getSplitIdentifier() {
    return Arrays.asList(delegate.getSplitIdentifier(), fileVersion);
  }

  @Override
  @SuppressWarnings("deprecation") // Presto still calls this method.
  public Object getInfo() {
    return delegate.getInfo();
  }

  @Override
  public Map<String, String> getInfoMap() {
    return delegate.getInfoMap();
  }

  @Override
  public OptionalLong getSplitSizeInBytes() {
    return delegate.getSplitSizeInBytes();
  }

  @Override
  public SplitWeight getSplitWeight() {
    return delegate.getSplitWeight();
  }

  @Override
  public String toString() {
    return delegate.toString();
  }
}
