package io.nearside.trino.catalog;

import io.nearside.trino.expression.ScanFilter;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import java.util.List;
import java.util.Optional;

/**
 * The arguments of {@link ConnectorPageSourceProvider#createPageSource}, with the delegate's split
 * and the filter that the coordinator has sent along with it.
 */
public record PageSourceRequest(
    ConnectorTransactionHandle transaction,
    ConnectorSession session,
    ConnectorSplit split,
    ConnectorTableHandle table,
    Optional<ConnectorTableCredentials> credentials,
    List<ColumnHandle> columns,
    DynamicFilter dynamicFilter,
    MemoryContext memory,
    ScanFilter filter) {
  public ConnectorPageSource createPageSource(ConnectorPageSourceProvider provider) {
    return provider.createPageSource(
        transaction, session, split, table, credentials, columns, dynamicFilter, memory);
  }
}
