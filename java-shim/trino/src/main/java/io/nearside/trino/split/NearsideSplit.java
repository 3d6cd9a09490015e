package io.nearside.trino.split;

import static io.airlift.slice.SizeOf.instanceSize;
import static io.airlift.slice.SizeOf.sizeOf;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitPlacement;
import io.nearside.trino.catalog.TableScan;
import io.trino.spi.HostAddress;
import io.trino.spi.SplitWeight;
import io.trino.spi.connector.ConnectorSplit;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A delegate's split, with the coordinator's cache decisions for it. */
public final class NearsideSplit implements ConnectorSplit {
  private static final int INSTANCE_SIZE =
      instanceSize(NearsideSplit.class) + instanceSize(SplitPlacement.class);

  private final ConnectorSplit delegate;
  private final byte[] stamp;
  private final String tableIdentity;

  /** Null on a worker, and for a split that has the delegate's addresses. */
  private final @Nullable SplitPlacement<HostAddress> placement;

  private final boolean isAdmitted;
  private final long deserializedTicket;
  private final byte @Nullable [] filterHint;

  /** Deserializes a split on a worker. */
  @JsonCreator
  public NearsideSplit(
      @JsonProperty("delegate") ConnectorSplit delegate,
      @JsonProperty("stamp") byte[] stamp,
      @JsonProperty("tableIdentity") String tableIdentity,
      @JsonProperty("ticket") long ticket,
      @JsonProperty("filterHint") byte @Nullable [] filterHint) {
    this(delegate, stamp, tableIdentity, null, false, ticket, filterHint);
  }

  NearsideSplit(
      ConnectorSplit delegate, String tableIdentity, SplitAssignment<HostAddress> assignment) {
    this(
        delegate,
        assignment.getStamp(),
        tableIdentity,
        assignment.getPlacement(),
        assignment.isAdmitted(),
        SplitAssignment.UNPLACED_TICKET,
        null);
  }

  private NearsideSplit(
      ConnectorSplit delegate,
      byte[] stamp,
      String tableIdentity,
      @Nullable SplitPlacement<HostAddress> placement,
      boolean isAdmitted,
      long deserializedTicket,
      byte @Nullable [] filterHint) {
    this.delegate = delegate;
    this.stamp = stamp;
    this.tableIdentity = tableIdentity;
    this.placement = placement;
    this.isAdmitted = isAdmitted;
    this.deserializedTicket = deserializedTicket;
    this.filterHint = filterHint;
  }

  NearsideSplit withFilterHint(byte[] hint) {
    return new NearsideSplit(
        delegate, stamp, tableIdentity, placement, isAdmitted, deserializedTicket, hint);
  }

  static ConnectorSplit unwrap(ConnectorSplit split) {
    return split instanceof NearsideSplit wrapper ? wrapper.delegate : split;
  }

  @JsonProperty
  public ConnectorSplit getDelegate() {
    return delegate;
  }

  /** See {@link SplitAssignment#getStamp}. */
  @JsonProperty
  public byte[] getStamp() {
    return stamp;
  }

  /** See {@link TableScan#tableIdentity}. */
  @JsonProperty
  public String getTableIdentity() {
    return tableIdentity;
  }

  /** See {@link SplitPlacement#getTicket}. */
  @JsonProperty
  public long getTicket() {
    return placement == null ? deserializedTicket : placement.getTicket();
  }

  /**
   * Returns the scan's encoded {@link io.nearside.trino.expression.FilterHint}, if it has one. All
   * splits of the scan share the array, so it does not count toward their retained size.
   */
  @JsonProperty
  public byte @Nullable [] getFilterHint() {
    return filterHint;
  }

  /** Returns {@link SplitAssignment#isAdmitted}. It is valid only on the coordinator. */
  public boolean isAdmitted() {
    return isAdmitted;
  }

  /**
   * A split that is not admitted is always read from storage. It is never bundled, so that such
   * reads run in parallel.
   */
  OptionalInt getBundleId() {
    return placement == null || !isAdmitted ? OptionalInt.empty() : placement.getBundleId();
  }

  boolean hasFallbackWorker() {
    return placement != null && placement.hasFallbackWorker();
  }

  @Override
  public boolean isRemotelyAccessible() {
    return delegate.isRemotelyAccessible();
  }

  /**
   * Each call counts as a scheduling attempt: see {@link SplitPlacement#recordSchedulingAttempt}.
   */
  @Override
  public List<HostAddress> getAddresses() {
    return placement == null ? delegate.getAddresses() : placement.recordSchedulingAttempt();
  }

  /** Always empty, because the scheduler would use an affinity key instead of the addresses. */
  @Override
  public Optional<String> getAffinityKey() {
    return Optional.empty();
  }

  @Override
  public SplitWeight getSplitWeight() {
    return delegate.getSplitWeight();
  }

  @Override
  public long getRetainedSizeInBytes() {
    return INSTANCE_SIZE + delegate.getRetainedSizeInBytes() + sizeOf(stamp);
  }

  @Override
  public String toString() {
    return delegate.toString();
  }
}
