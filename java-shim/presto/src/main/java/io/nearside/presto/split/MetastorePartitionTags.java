package io.nearside.presto.split;

import static java.util.Collections.emptyList;
import static java.util.stream.Collectors.toList;

import com.facebook.presto.hive.HivePartition;
import com.facebook.presto.hive.HiveTableLayoutHandle;
import com.facebook.presto.hive.PartitionNameWithVersion;
import com.facebook.presto.spi.SchemaTableName;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.presto.metadata.TransactionMetastore;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads the cache tags of one scan's partitions from the metastore. It is not thread-safe. */
final class MetastorePartitionTags implements PartitionTags {
  private final TransactionMetastore metastore;
  private final SchemaTableName table;
  private final Map<String, PartitionNameWithVersion> partitionIdsByName = new HashMap<>();
  private final Map<String, String> cacheTagsByName = new HashMap<>();

  MetastorePartitionTags(TransactionMetastore metastore, HiveTableLayoutHandle layout) {
    this.metastore = metastore;
    table = layout.getSchemaTableName();
    for (HivePartition partition : layout.getPartitions().orElse(emptyList())) {
      PartitionNameWithVersion partitionId = partition.getPartitionId();
      partitionIdsByName.put(partitionId.getPartitionName(), partitionId);
    }
  }

  @Override
  public void loadPartitionTags(List<String> partitionNames) {
    List<PartitionNameWithVersion> partitionIds =
        partitionNames.stream()
            .map(partitionIdsByName::get)
            .filter(Objects::nonNull)
            .collect(toList());
    if (partitionIds.isEmpty()) {
      return;
    }
    metastore
        .getPartitionsByNames(table, partitionIds)
        .forEach((name, partition) ->
            partition
                .map(value -> value.getParameters().get(ScanDescription.CACHE_TAG))
                .ifPresent(tag -> cacheTagsByName.put(name, tag)));
  }

  @Override
  public @Nullable String getCacheTag(String partitionName) {
    return cacheTagsByName.get(partitionName);
  }
}
