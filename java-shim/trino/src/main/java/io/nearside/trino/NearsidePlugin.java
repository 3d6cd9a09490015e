package io.nearside.trino;

import io.nearside.trino.hive.HiveFormatFactory;
import io.nearside.trino.iceberg.IcebergFormatFactory;
import io.nearside.trino.internals.DelegatePlugin;
import io.trino.spi.Plugin;
import io.trino.spi.connector.ConnectorFactory;

/** Registers the Nearside connector for the Trino plugin whose directory contains this jar. */
public final class NearsidePlugin implements Plugin {
  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return DelegatePlugin.findInstalledPlugins(NearsidePlugin.class.getClassLoader()).stream()
        .map(NearsidePlugin::createFactory)
        .toList();
  }

  private static ConnectorFactory createFactory(DelegatePlugin plugin) {
    // A constructor reference would load connector classes before the Trino version is checked.
    return switch (plugin) {
      case HIVE -> new NearsideConnectorFactory("nearside_hive", () -> new HiveFormatFactory());
      case ICEBERG ->
          new NearsideConnectorFactory("nearside_iceberg", () -> new IcebergFormatFactory());
    };
  }
}
