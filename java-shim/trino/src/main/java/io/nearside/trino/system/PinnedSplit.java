package io.nearside.trino.system;

import static io.airlift.slice.SizeOf.instanceSize;

import io.trino.spi.HostAddress;
import io.trino.spi.connector.ConnectorSplit;
import java.util.List;

/** A split that must run on the node at {@link #address}. */
interface PinnedSplit extends ConnectorSplit {
  HostAddress address();

  @Override
  default boolean isRemotelyAccessible() {
    return false;
  }

  @Override
  default List<HostAddress> getAddresses() {
    return List.of(address());
  }

  @Override
  default long getRetainedSizeInBytes() {
    return instanceSize(getClass()) + address().getRetainedSizeInBytes();
  }
}
