package io.nearside.trino.internals;

import io.trino.spi.Plugin;
import java.util.Arrays;
import java.util.List;
import java.util.ServiceLoader;

/** A Trino plugin that Nearside can wrap. Detecting one loads none of its connector's classes. */
public enum DelegatePlugin {
  HIVE("io.trino.plugin.hive.HivePlugin"),
  ICEBERG("io.trino.plugin.iceberg.IcebergPlugin");

  private final String className;

  DelegatePlugin(String className) {
    this.className = className;
  }

  /**
   * Returns the plugins in the plugin directory of {@code classLoader}. This checks the service
   * declarations, because the directories of other plugins also contain Hive's classes.
   */
  public static List<DelegatePlugin> findInstalledPlugins(ClassLoader classLoader) {
    return ServiceLoader.load(Plugin.class, classLoader).stream()
        .map(provider -> provider.type().getName())
        .flatMap(name -> Arrays.stream(values()).filter(plugin -> plugin.className.equals(name)))
        .toList();
  }
}
