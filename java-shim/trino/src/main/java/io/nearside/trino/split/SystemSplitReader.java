package io.nearside.trino.split;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSplit;
import java.util.List;
import java.util.Optional;

/** Reads the splits of Nearside's system tables. */
public interface SystemSplitReader {
  /** Returns empty if {@code split} does not belong to one of Nearside's system tables. */
  Optional<ConnectorPageSource> createPageSource(ConnectorSplit split, List<ColumnHandle> columns);
}
