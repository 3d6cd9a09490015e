package io.nearside.trino.adapter;

import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorPageSourceProviderFactory;
import io.trino.spi.connector.MemoryContext;
import java.util.function.Function;

/**
 * Creates page source providers. They take no memory context, because the engine polls their usage.
 */
public final class PageSourceProviders {
  private PageSourceProviders() {}

  public static ConnectorPageSourceProviderFactory createFactory(
      Function<MemoryContext, ConnectorPageSourceProvider> constructor) {
    return () -> constructor.apply(MemoryContext.NO_LIMIT);
  }

  public static ConnectorPageSourceProvider createProvider(
      ConnectorPageSourceProviderFactory factory, MemoryContext sharedMemory) {
    return factory.createPageSourceProvider();
  }
}
