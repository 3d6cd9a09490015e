package io.nearside.presto;

import static com.google.common.reflect.Reflection.newProxy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.facebook.presto.spi.Node;
import com.facebook.presto.spi.NodeManager;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.connector.ConnectorContext;
import com.google.common.collect.ImmutableMap;
import java.io.File;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class ConnectorBootstrapTest {
  @Test
  void failedStartReleasesTheCacheDirectory(@TempDir File directory) {
    Node node =
        newProxy(
            Node.class,
            (proxy, method, arguments) ->
                method.getName().equals("isCoordinator") ? false : "node");
    NodeManager nodeManager = newProxy(NodeManager.class, (proxy, method, arguments) -> node);
    // The cache needs only the node manager, but the Hive connector cannot start with this context.
    ConnectorContext context =
        new ConnectorContext() {
          @Override
          public NodeManager getNodeManager() {
            return nodeManager;
          }
        };

    // If the first cache leaked, the second would fail with a PrestoException for its other size.
    for (String size : new String[] {"16MB", "32MB"}) {
      Map<String, String> config =
          ImmutableMap.of("fs.cache.directories", directory.getPath(), "fs.cache.max-sizes", size);
      assertThatThrownBy(() -> ConnectorBootstrap.createConnector("hive", config, context))
          .isNotInstanceOf(PrestoException.class);
      assertThat(new File(directory, "nearside")).isDirectory();
    }
  }
}
