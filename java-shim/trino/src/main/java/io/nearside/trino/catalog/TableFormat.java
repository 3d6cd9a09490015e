package io.nearside.trino.catalog;

import com.google.inject.Injector;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.procedure.Procedure;
import java.util.Map;
import java.util.Set;

/** A delegate connector, with the operations that depend on the types of its handles and splits. */
public interface TableFormat {
  Connector getDelegate();

  /** Returns the delegate's injector. */
  Injector getInjector();

  /** Returns whether the table catalog issues storage credentials for each user. */
  default boolean hasVendedCredentials() {
    return false;
  }

  /** Returns the delegate's procedures, with any cache invalidation that they require. */
  default Set<Procedure> getProcedures() {
    return getDelegate().getProcedures();
  }

  /**
   * Creates the delegate's page source provider for one scan, on a {@code CachingFileSystem}.
   *
   * @param sharedMemory receives the size of the state that the scan's splits share
   */
  ConnectorPageSourceProvider createPageSourceProvider(MemoryContext sharedMemory);

  /** Returns the name under which the data of {@code table} is cached. */
  SchemaTableName getTableName(ConnectorTableHandle table);

  /**
   * Describes a scan on the coordinator. The delegate must already have created its split source.
   */
  TableScan describeScan(
      ConnectorTransactionHandle transaction, ConnectorSession session, ConnectorTableHandle table);

  /**
   * Resolves, on the coordinator, a partition that a user has specified.
   *
   * @param partitionValues the partition's values by lowercase column name
   * @throws TrinoException if the table has no such partition
   */
  TablePartition getPartition(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table,
      Map<String, String> partitionValues);

  /** Returns a string that identifies a column or a nested field among those of its table. */
  String getColumnId(ColumnHandle column);

  FileRange getFileRange(ConnectorSplit split);

  /**
   * Returns whether the file of {@code split} has a format from which a scan reads only its
   * columns.
   */
  boolean isColumnar(ConnectorSplit split);

  /**
   * Prepares to read a split on a worker. {@code tableIdentity} is {@link TableScan#tableIdentity}.
   */
  SplitReader createSplitReader(PageSourceRequest request, String tableIdentity);
}
