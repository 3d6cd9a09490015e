package io.nearside.trino;

import static io.airlift.configuration.ConfigurationLoader.loadPropertiesFrom;
import static io.airlift.configuration.ConfigurationUtils.replaceEnvironmentVariables;
import static io.nearside.bridge.config.CacheProperties.DIRECTORIES;
import static io.nearside.bridge.config.CacheProperties.ENABLED;
import static io.nearside.bridge.config.CacheProperties.KMS_DATA_ON_DISK;
import static io.nearside.bridge.config.CacheProperties.MAX_PERCENTAGES;
import static io.nearside.bridge.config.CacheProperties.MAX_SIZES;
import static io.nearside.bridge.config.CacheProperties.MEMORY_SIZE;
import static io.nearside.bridge.config.CacheProperties.RULES_FILE;
import static io.nearside.bridge.config.CacheProperties.TEMP_DIRECTORY;
import static io.nearside.bridge.config.CacheProperties.TTL;
import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import io.airlift.log.Logger;
import io.trino.spi.TrinoException;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;

/**
 * Reads the node's cache manager file, in which Trino 484 and later configure the built-in cache. A
 * catalog that is set up for that cache inherits the file's settings.
 */
final class CacheManagerFile {
  private static final Logger log = Logger.get(CacheManagerFile.class);

  private static final String CONFIG_FILES = "cache-manager.config-files";
  private static final String MANAGER_NAME = "cache-manager.name";

  /** A catalog that sets any of these inherits nothing. */
  private static final Set<String> DISK_PROPERTIES =
      Set.of(DIRECTORIES, MAX_SIZES, MAX_PERCENTAGES);

  private static final Set<String> INHERITED_PROPERTIES =
      Set.of(
          DIRECTORIES,
          MAX_SIZES,
          MAX_PERCENTAGES,
          TTL,
          KMS_DATA_ON_DISK,
          MEMORY_SIZE,
          RULES_FILE,
          TEMP_DIRECTORY);

  private CacheManagerFile() {}

  /**
   * Returns {@code catalogProperties}, with the manager's settings as defaults if the catalog sets
   * {@code fs.cache.enabled=true} and has no directories of its own.
   *
   * @param systemProperties the JVM's properties, which locate and override the server's
   */
  static Map<String, String> addInheritedProperties(
      String catalogName, Map<String, String> catalogProperties, Properties systemProperties) {
    if (!Boolean.parseBoolean(catalogProperties.getOrDefault(ENABLED, "").strip())
        || DISK_PROPERTIES.stream().anyMatch(catalogProperties::containsKey)) {
      return catalogProperties;
    }
    for (String path : listManagerFiles(systemProperties)) {
      Map<String, String> file = readProperties(path);
      String managerName = file.getOrDefault(MANAGER_NAME, "");
      if (!managerName.equals("alluxio") && !managerName.equals("nearside")) {
        continue;
      }
      log.info("Catalog %s inherits its cache settings from %s", catalogName, path);
      if (managerName.equals("alluxio")) {
        log.warn(
            "Catalog %s shares its directories with Trino's cache, and each can use the full size in %s",
            catalogName, path);
      }
      Map<String, String> properties = new HashMap<>(catalogProperties);
      Maps.filterKeys(
              file,
              name -> INHERITED_PROPERTIES.contains(name) && !catalogProperties.containsKey(name))
          .forEach((name, value) -> properties.put(name, resolveVariables(name, value, path)));
      return properties;
    }
    return catalogProperties;
  }

  private static List<String> listManagerFiles(Properties systemProperties) {
    String paths = systemProperties.getProperty(CONFIG_FILES);
    String serverFile = systemProperties.getProperty("config");
    if (paths == null && serverFile != null) {
      paths = readProperties(serverFile).get(CONFIG_FILES);
    }
    return paths == null
        ? List.of()
        : Splitter.on(',')
            .trimResults()
            .omitEmptyStrings()
            .splitToList(resolveVariables(CONFIG_FILES, paths, "the server's configuration"));
  }

  private static Map<String, String> readProperties(String path) {
    try {
      return loadPropertiesFrom(path);
    } catch (IOException e) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          "Cannot read the node's cache settings from %s. Set %s and %s in the catalog instead"
              .formatted(path, DIRECTORIES, MAX_SIZES),
          e);
    }
  }

  /** Resolves environment variables. A connector has no access to the other secret providers. */
  private static String resolveVariables(String name, String value, String source) {
    Map<String, String> resolved = replaceEnvironmentVariables(Map.of(name, value));
    String resolvedValue = resolved.getOrDefault(name, value);
    if (resolvedValue.contains("${")) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          "Cannot resolve the variable in %s in %s. Use an environment variable, or set %s and %s in the catalog"
              .formatted(name, source, DIRECTORIES, MAX_SIZES));
    }
    return resolvedValue;
  }
}
