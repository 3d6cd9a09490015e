package io.nearside.trino.scan;

import io.nearside.bridge.scan.RowGroupLayout;
import io.trino.filesystem.Location;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.util.List;

/** Opens the delegate connector's file reader on byte ranges of one split. */
public interface FileReaderFactory {
  /**
   * Reads the row groups that start within {@code length} bytes from offset {@code start}. The
   * reader may return rows outside {@code pruningPredicate}.
   */
  ConnectorPageSource createPageSource(
      long start, long length, TupleDomain<ColumnHandle> pruningPredicate, MemoryContext memory);

  /** Lists the row groups that start within {@code length} bytes from offset {@code start}. */
  List<RowGroupLayout> listRowGroups(long start, long length) throws IOException;

  ReaderSettings getSettings();

  /** Returns the location of the split's file, for messages. */
  Location getLocation();
}
