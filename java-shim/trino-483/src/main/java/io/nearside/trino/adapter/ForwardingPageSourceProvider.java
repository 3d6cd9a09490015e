package io.nearside.trino.adapter;

import io.trino.spi.connector.ConnectorPageSourceProvider;

/** Forwards the methods of a page source provider that not every release has. */
public abstract class ForwardingPageSourceProvider implements ConnectorPageSourceProvider {
  protected final ConnectorPageSourceProvider delegate;

  protected ForwardingPageSourceProvider(ConnectorPageSourceProvider delegate) {
    this.delegate = delegate;
  }

  @Override
  public long getMemoryUsage() {
    return delegate.getMemoryUsage();
  }
}
