package io.nearside.trino.split;

import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import java.util.Optional;

/** Creates the splits of Nearside's table functions. */
public interface FunctionSplitSourceFactory {
  /** Returns empty if {@code function} is one of the delegate's functions. */
  Optional<ConnectorSplitSource> createSplitSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableFunctionHandle function);
}
