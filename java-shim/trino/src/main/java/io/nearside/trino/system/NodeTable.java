package io.nearside.trino.system;

import io.nearside.bridge.stats.SystemTableId;
import io.nearside.bridge.stats.SystemTableRequest;
import io.nearside.trino.catalog.CatalogCache;
import io.trino.spi.Node;
import io.trino.spi.Page;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.FixedPageSource;
import io.trino.spi.connector.FixedSplitSource;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.connector.SystemColumnHandle;
import io.trino.spi.connector.SystemTable;
import io.trino.spi.metrics.Distribution;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** A table in the {@code system} schema to which every node contributes its own rows. */
final class NodeTable implements SystemTable {
  private final String name;
  private final SystemTableId tableId;
  private final CatalogCache catalog;
  private final ConnectorContext context;
  private final ResultSchema schema;

  NodeTable(String name, SystemTableId tableId, CatalogCache catalog, ConnectorContext context) {
    this.name = name;
    this.tableId = tableId;
    this.catalog = catalog;
    this.context = context;
    schema = ResultSchema.of(catalog.getCache().getSystemTables(), tableId);
  }

  String getName() {
    return name;
  }

  @Override
  public Distribution getDistribution() {
    return Distribution.ALL_NODES;
  }

  @Override
  public ConnectorTableMetadata getTableMetadata() {
    return new ConnectorTableMetadata(
        new SchemaTableName(SqlNames.SYSTEM_SCHEMA, name), schema.columns());
  }

  /**
   * Creates splits that carry each node's share of the hash ring. Trino's default splits cannot
   * carry it, and a worker cannot compute it because it cannot list the other workers.
   */
  @Override
  public Optional<ConnectorSplitSource> splitSource(
      ConnectorSession session, TupleDomain<ColumnHandle> constraint) {
    List<Node> nodes = List.copyOf(context.getNodeManager().getAllNodes());
    List<Double> ringShares =
        catalog
            .getSplitPlacer()
            .getRingShares(nodes.stream().map(Node::getNodeIdentifier).toList());
    return Optional.of(
        new FixedSplitSource(
            IntStream.range(0, nodes.size())
                .mapToObj(index ->
                    new NodeSplit(name, nodes.get(index).getHostAndPort(), ringShares.get(index)))
                .toList()));
  }

  ConnectorPageSource createPageSource(NodeSplit split, List<ColumnHandle> columns) {
    List<String> columnNames = schema.getColumnNames();
    int[] channels =
        columns.stream()
            .mapToInt(column -> columnNames.indexOf(((SystemColumnHandle) column).columnName()))
            .toArray();
    SystemTableRequest request = new SystemTableRequest(tableId).setRingShare(split.ringShare());
    Page page = schema.toPage(catalog.getCache().getSystemTables().readRows(request));
    return new FixedPageSource(List.of(page.getColumns(channels)));
  }
}
