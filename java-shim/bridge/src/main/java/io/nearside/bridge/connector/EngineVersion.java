package io.nearside.bridge.connector;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * The engine release that a plugin jar was built for. A plugin links against the internals of the
 * engine's connectors, which change with every release.
 */
public final class EngineVersion {
  private static final String RESOURCE_NAME = "build.properties";

  private final String engineName;
  private final String jarEngineName;
  private final String version;

  EngineVersion(String engineName, String jarEngineName, String version) {
    this.engineName = engineName;
    this.jarEngineName = jarEngineName;
    this.version = version;
  }

  /**
   * Reads {@code versionProperty} from the resource {@code build.properties} in the package of
   * {@code pluginClass}.
   *
   * @param versionProperty the name of the engine in the names of jars, followed by {@code
   *     .version}
   * @param engineName the name of the engine in messages
   */
  public static EngineVersion load(
      Class<?> pluginClass, String versionProperty, String engineName) {
    try (InputStream input = pluginClass.getResourceAsStream(RESOURCE_NAME)) {
      Properties properties = new Properties();
      properties.load(requireNonNull(input, RESOURCE_NAME + " is missing from the plugin jar"));
      String version = properties.getProperty(versionProperty);
      return new EngineVersion(
          engineName,
          versionProperty.replace(".version", ""),
          requireNonNull(version, RESOURCE_NAME + " lacks " + versionProperty));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns an error message for the operator if {@code serverVersion} is not supported. */
  public Optional<String> findMismatch(@Nullable String serverVersion, String connectorName) {
    if (version.equals(serverVersion)) {
      return Optional.empty();
    }
    return Optional.of(
        String.format(
            Locale.ROOT,
            "This Nearside jar is for %1$s %2$s, but the server is %1$s %3$s. Replace it with"
                + " nearside-%5$s-%3$s.jar from a Nearside release that has one, or replace"
                + " connector.name=%4$s with the original connector",
            engineName,
            version,
            serverVersion,
            connectorName,
            jarEngineName));
  }
}
