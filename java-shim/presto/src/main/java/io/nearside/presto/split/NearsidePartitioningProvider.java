package io.nearside.presto.split;

import com.facebook.presto.hive.HiveNodePartitioningProvider;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.connector.ConnectorPartitioningHandle;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import java.util.function.ToIntFunction;

/** Unwraps each {@link NearsideSplit} before the Hive connector computes its bucket. */
public final class NearsidePartitioningProvider extends HiveNodePartitioningProvider {
  @Override
  public ToIntFunction<ConnectorSplit> getSplitBucketFunction(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorPartitioningHandle partitioning) {
    ToIntFunction<ConnectorSplit> bucketFunction =
        super.getSplitBucketFunction(transaction, session, partitioning);
    return split -> bucketFunction.applyAsInt(((NearsideSplit) split).getHiveSplit());
  }
}
