package io.nearside.trino.catalog;

import io.nearside.trino.internals.TrinoInternals;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import java.util.Map;
import java.util.Optional;

/** Creates the delegate connector and the {@link TableFormat} of a catalog. */
public interface TableFormatFactory {
  /** Verifies the internal members of Trino that this table format depends on. */
  void verifyInternals(TrinoInternals internals);

  /**
   * Creates the delegate. If {@code catalog} is empty, the result is Trino's unmodified connector.
   */
  Connector createDelegate(
      String catalogName,
      Map<String, String> properties,
      ConnectorContext context,
      Optional<CatalogCache> catalog);

  /**
   * Completes the start-up of a catalog. If this throws, the caller shuts {@code delegate} down.
   *
   * @param delegate the result of {@link #createDelegate} for {@code catalog}
   */
  TableFormat createFormat(Connector delegate, ConnectorContext context, CatalogCache catalog);
}
