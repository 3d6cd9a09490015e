package io.nearside.trino.catalog;

import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.SchemaTableName;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Describes, on the coordinator, a table that is about to be scanned.
 *
 * @param tableIdentity distinguishes the table from earlier tables with its name, or is empty if
 *     the versions of its files suffice
 * @param isBucketed whether the engine assigns each split to the driver of its bucket
 * @param partitionNameBySplit returns an empty string for an unpartitioned table
 */
public record TableScan(
    ScanDescription description,
    String tableIdentity,
    boolean isBucketed,
    Function<ConnectorSplit, String> partitionNameBySplit,
    PartitionTags partitionTags) {
  /**
   * Returns a predicate for the splits of one partition. It compares keys, because a partition name
   * can be escaped and ordered in several ways.
   */
  public Predicate<ConnectorSplit> createPartitionFilter(
      SchemaTableName tableName, String partitionName) {
    TableKey tableKey = TableNames.toTableKey(tableName);
    long expectedHash = tableKey.withPartition(partitionName).getHash();
    return split ->
        tableKey.withPartition(partitionNameBySplit.apply(split)).getHash() == expectedHash;
  }
}
