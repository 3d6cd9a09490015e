package io.nearside.trino.split;

import io.trino.spi.connector.BucketFunction;
import io.trino.spi.connector.ConnectorBucketNodeMap;
import io.trino.spi.connector.ConnectorNodePartitioningProvider;
import io.trino.spi.connector.ConnectorPartitioningHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.type.Type;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** Unwraps each {@link NearsideSplit} before passing it to the delegate's bucket function. */
public record NearsidePartitioningProvider(ConnectorNodePartitioningProvider delegate)
    implements ConnectorNodePartitioningProvider {
  @Override
  public ToIntFunction<ConnectorSplit> getSplitBucketFunction(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorPartitioningHandle partitioning,
      int bucketCount) {
    ToIntFunction<ConnectorSplit> bucketFunction =
        delegate.getSplitBucketFunction(transaction, session, partitioning, bucketCount);
    return split -> bucketFunction.applyAsInt(NearsideSplit.unwrap(split));
  }

  @Override
  public Optional<ConnectorBucketNodeMap> getBucketNodeMapping(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorPartitioningHandle partitioning) {
    return delegate.getBucketNodeMapping(transaction, session, partitioning);
  }

  @Override
  public BucketFunction getBucketFunction(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorPartitioningHandle partitioning,
      List<Type> channelTypes,
      int bucketCount) {
    return delegate.getBucketFunction(
        transaction, session, partitioning, channelTypes, bucketCount);
  }
}
