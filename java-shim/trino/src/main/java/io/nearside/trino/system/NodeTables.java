package io.nearside.trino.system;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.nearside.bridge.stats.SystemTableId;
import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.split.SystemSplitReader;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.SystemTable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The {@link NodeTable}s of one catalog. */
public final class NodeTables implements SystemSplitReader {
  private final Map<String, NodeTable> tablesByName;

  public NodeTables(CatalogCache catalog, ConnectorContext context) {
    tablesByName =
        Maps.uniqueIndex(
            List.of(
                new NodeTable("cache_nodes", SystemTableId.NODES, catalog, context),
                new NodeTable("cache_disks", SystemTableId.DISKS, catalog, context)),
            NodeTable::getName);
  }

  public Set<SystemTable> getSystemTables() {
    return Set.copyOf(tablesByName.values());
  }

  @Override
  public Optional<ConnectorPageSource> createPageSource(
      ConnectorSplit split, List<ColumnHandle> columns) {
    return split instanceof NodeSplit nodeSplit
        ? Optional.of(
            requireNonNull(tablesByName.get(nodeSplit.table()))
                .createPageSource(nodeSplit, columns))
        : Optional.empty();
  }
}
