package io.nearside.trino.hive.planning;

import io.nearside.bridge.split.ScanDescription;
import io.trino.metastore.Column;
import io.trino.metastore.Partition;
import io.trino.metastore.Partitions;
import io.trino.metastore.Table;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The details of one table that a transaction has read from the metastore, and that Trino's handles
 * and splits omit. This class is thread-safe.
 */
public final class TransactionTableInfo {
  private final Map<String, String> cacheTagsByPartition = new ConcurrentHashMap<>();

  /** A directory lister receives only a location, which need not contain the partition's values. */
  private final Map<String, String> partitionNamesByLocation = new ConcurrentHashMap<>();

  private volatile Map<String, String> parameters = Map.of();
  private volatile List<String> partitionColumnNames = List.of();
  private volatile int partitionCount;

  public Map<String, String> getParameters() {
    return parameters;
  }

  /** Returns the number of partitions in the most recent lookup of partition names. */
  public int getPartitionCount() {
    return partitionCount;
  }

  public @Nullable String getCacheTag(String partitionName) {
    return cacheTagsByPartition.get(partitionName);
  }

  /**
   * Returns the name of the partition at {@code location}, or an empty string unless exactly one is
   * known.
   */
  String getPartitionName(String location) {
    return partitionNamesByLocation.getOrDefault(location, "");
  }

  /**
   * Returns the name of the partition with {@code values}, or empty if the partition columns are
   * unknown.
   */
  Optional<String> formatPartitionName(List<String> values) {
    List<String> columnNames = partitionColumnNames;
    return columnNames.size() == values.size()
        ? Optional.of(Partitions.makePartName(columnNames, values))
        : Optional.empty();
  }

  void recordTable(Table table) {
    parameters = table.getParameters();
    partitionColumnNames = table.getPartitionColumns().stream().map(Column::getName).toList();
  }

  void recordPartitionCount(int partitionCount) {
    this.partitionCount = partitionCount;
  }

  void recordPartition(String partitionName, Partition partition, boolean recordsLocation) {
    Optional.ofNullable(partition.getParameters().get(ScanDescription.CACHE_TAG))
        .ifPresent(tag -> cacheTagsByPartition.put(partitionName, tag));
    partition
        .getStorage()
        .getOptionalLocation()
        .filter(_ -> recordsLocation)
        .ifPresent(location ->
            partitionNamesByLocation.merge(
                location, partitionName, (first, second) -> first.equals(second) ? first : ""));
  }
}
