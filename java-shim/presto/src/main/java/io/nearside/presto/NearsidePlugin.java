package io.nearside.presto;

import com.facebook.presto.spi.Plugin;
import com.facebook.presto.spi.connector.ConnectorFactory;
import java.util.Collections;

/** Registers the connector {@code nearside_hive} from the directory plugin/hive-hadoop2. */
public final class NearsidePlugin implements Plugin {
  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return Collections.singleton(new NearsideConnectorFactory());
  }
}
