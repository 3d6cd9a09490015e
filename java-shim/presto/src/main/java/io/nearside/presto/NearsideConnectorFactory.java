package io.nearside.presto;

import static com.facebook.presto.spi.StandardErrorCode.CONFIGURATION_INVALID;

import com.facebook.presto.hive.HiveHandleResolver;
import com.facebook.presto.spi.ConnectorHandleResolver;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.classloader.ThreadContextClassLoader;
import com.facebook.presto.spi.connector.Connector;
import com.facebook.presto.spi.connector.ConnectorContext;
import com.facebook.presto.spi.connector.ConnectorFactory;
import io.nearside.bridge.connector.EngineVersion;
import io.nearside.presto.split.NearsideSplit;
import java.util.Map;
import java.util.Optional;

/** Checks the server's version before it loads any class that depends on that version. */
final class NearsideConnectorFactory implements ConnectorFactory {
  static final String NAME = "nearside_hive";

  @Override
  public String getName() {
    return NAME;
  }

  @Override
  public ConnectorHandleResolver getHandleResolver() {
    return new HiveHandleResolver() {
      @Override
      public Class<? extends ConnectorSplit> getSplitClass() {
        return NearsideSplit.class;
      }
    };
  }

  @Override
  @SuppressWarnings("try") // The resource is needed only for its scope.
  public Connector create(
      String catalogName, Map<String, String> properties, ConnectorContext context) {
    Optional<String> versionError =
        EngineVersion.load(NearsidePlugin.class, "presto.version", "PrestoDB")
            .findMismatch(ConnectorFactory.class.getPackage().getSpecificationVersion(), NAME);
    if (versionError.isPresent()) {
      throw new PrestoException(CONFIGURATION_INVALID, versionError.get());
    }
    try (ThreadContextClassLoader scope =
        new ThreadContextClassLoader(getClass().getClassLoader())) {
      return ConnectorBootstrap.createConnector(catalogName, properties, context);
    }
  }
}
