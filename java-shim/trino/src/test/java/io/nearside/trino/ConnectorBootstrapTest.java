package io.nearside.trino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.trino.catalog.CatalogCache;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableFormatFactory;
import io.nearside.trino.internals.TrinoInternals;
import io.trino.spi.HostAddress;
import io.trino.spi.Node;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
final class ConnectorBootstrapTest {
  private final AtomicInteger shutdownCount = new AtomicInteger();
  private final AtomicReference<CatalogCache> openedCatalog = new AtomicReference<>();

  private final Connector delegate =
      new Connector() {
        @Override
        public void shutdown() {
          shutdownCount.incrementAndGet();
        }
      };

  /** Creates {@link #delegate}, and then fails. */
  private final TableFormatFactory failingFactory =
      new TableFormatFactory() {
        @Override
        public void verifyInternals(TrinoInternals internals) {}

        @Override
        public Connector createDelegate(
            String catalogName,
            Map<String, String> properties,
            ConnectorContext context,
            Optional<CatalogCache> catalog) {
          catalog.ifPresent(openedCatalog::set);
          return delegate;
        }

        @Override
        public TableFormat createFormat(
            Connector connector, ConnectorContext context, CatalogCache catalog) {
          throw new IllegalStateException("Injected failure");
        }
      };

  @Test
  void failedStartUpShutsDownDelegateAndClosesCache() {
    assertThatThrownBy(() -> createConnector(Map.of())).hasMessage("Injected failure");

    assertThat(shutdownCount).hasValue(1);
    assertThatThrownBy(openedCatalog.get().getCache()::getStatistics)
        .isInstanceOf(UncheckedIOException.class);
  }

  @Test
  void disabledCacheReturnsDelegate() {
    assertThat(createConnector(Map.of("fs.cache.enabled", "false"))).isSameAs(delegate);
    assertThat(openedCatalog).hasNullValue();
  }

  private Connector createConnector(Map<String, String> properties) {
    ConnectorContext context =
        new ConnectorContext() {
          @Override
          public Node getCurrentNode() {
            return new WorkerNode();
          }
        };
    return ConnectorBootstrap.createConnector(failingFactory, "bootstrap", properties, context);
  }

  private static final class WorkerNode implements Node {
    @Override
    public String getHost() {
      return "localhost";
    }

    @Override
    public HostAddress getHostAndPort() {
      return HostAddress.fromParts(getHost(), 8080);
    }

    @Override
    public String getNodeIdentifier() {
      return "worker";
    }

    @Override
    public String getVersion() {
      return "test";
    }

    @Override
    public boolean isCoordinator() {
      return false;
    }
  }
}
