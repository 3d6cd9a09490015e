package io.nearside.trino.catalog;

import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.filesystem.SplitStorage;
import io.trino.spi.connector.ConnectorPageSource;
import java.util.Optional;

/** Provides the storage and the cached scan of one split on a worker. */
public interface SplitReader extends SplitStorage {
  /** Returns the split's partition name, or an empty string for an unpartitioned table. */
  String getPartitionName();

  /**
   * Opens the split through the scan cache. Returns empty if its rows cannot be cached safely, in
   * which case the delegate's page source provider must read it.
   */
  Optional<ConnectorPageSource> createCachingPageSource(SplitFiles files);
}
