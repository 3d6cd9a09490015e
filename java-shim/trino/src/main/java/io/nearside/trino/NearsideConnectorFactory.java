package io.nearside.trino;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.nearside.bridge.connector.EngineVersion;
import io.nearside.trino.catalog.TableFormatFactory;
import io.trino.spi.TrinoException;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Checks the Trino version, and then creates a connector. This class uses only long-stable parts of
 * the SPI, so that it can report a version mismatch on any release.
 */
final class NearsideConnectorFactory implements ConnectorFactory {
  private final String name;
  private final Supplier<TableFormatFactory> formatFactory;

  NearsideConnectorFactory(String name, Supplier<TableFormatFactory> formatFactory) {
    this.name = name;
    this.formatFactory = formatFactory;
  }

  @Override
  public String getName() {
    return name;
  }

  @Override
  public Connector create(
      String catalogName, Map<String, String> config, ConnectorContext context) {
    Optional<String> mismatch =
        EngineVersion.load(NearsidePlugin.class, "trino.version", "Trino")
            .findMismatch(context.getSpiVersion(), name);
    if (mismatch.isPresent()) {
      throw new TrinoException(CONFIGURATION_INVALID, mismatch.get());
    }
    try (var _ = new ThreadContextClassLoader(getClass().getClassLoader())) {
      return ConnectorBootstrap.createConnector(formatFactory.get(), catalogName, config, context);
    }
  }
}
