package io.nearside.manager;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.nearside.bridge.config.CacheProperties;
import io.nearside.bridge.config.CacheSettings;
import io.trino.spi.TrinoException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The properties of the cache manager's file. */
final class ManagerConfig {
  static final String SINGLE_ACCOUNT_CATALOGS = "nearside.single-account-catalogs";

  /**
   * Keeps a catalog's entries apart from those of a Nearside connector that has had the same
   * catalog name. A change to it makes all existing entries unreachable.
   */
  private static final String CACHE_NAME_PREFIX = "cache-manager/";

  private static final Map<String, String> REASONS_BY_UNSUPPORTED_PROPERTY =
      Map.of(
          CacheProperties.ENABLED,
          "set it in the file of each catalog",
          CacheProperties.KMS_DATA_ON_DISK,
          "Trino does not tell a cache manager which files are encrypted. Use a rule with"
              + " memory_only to keep a path off the disks",
          CacheProperties.NAMESPACE,
          "each catalog has its own entries",
          CacheProperties.WORKER_GRACE_PERIOD,
          "Trino assigns the splits to workers");

  private final Map<String, String> properties;
  private final Set<String> singleAccountCatalogs;

  private ManagerConfig(Map<String, String> properties, Set<String> singleAccountCatalogs) {
    this.properties = Map.copyOf(properties);
    this.singleAccountCatalogs = singleAccountCatalogs;
  }

  /**
   * Parses {@code properties}, and creates the state directory if they name one.
   *
   * @throws TrinoException with a message that names the invalid property
   */
  static ManagerConfig parse(Map<String, String> properties) {
    CacheProperties cacheProperties = new CacheProperties(properties);
    try {
      rejectUnsupportedProperties(properties.keySet());
      cacheProperties.rejectBlankValues(CacheProperties.RULES_FILE);
      createSettings(cacheProperties, "");
      Set<String> singleAccountCatalogs =
          Set.copyOf(
              cacheProperties.getList(
                  SINGLE_ACCOUNT_CATALOGS, name -> name.toLowerCase(Locale.ROOT)));

      Set<String> unusedNames = new TreeSet<>(properties.keySet());
      unusedNames.removeAll(cacheProperties.getUsedNames());
      if (!unusedNames.isEmpty()) {
        throw new IllegalArgumentException(
            "Nearside's cache manager has no setting " + unusedNames);
      }
      cacheProperties
          .getValue(CacheProperties.STATE_DIRECTORY, Path::of)
          .ifPresent(ManagerConfig::createStateDirectory);
      return new ManagerConfig(properties, singleAccountCatalogs);
    } catch (IllegalArgumentException e) {
      throw new TrinoException(CONFIGURATION_INVALID, e.getMessage());
    }
  }

  CacheSettings createSettings(String catalogName) {
    return createSettings(new CacheProperties(properties), catalogName);
  }

  boolean requiresAccessCheck(String catalogName) {
    return !singleAccountCatalogs.contains(catalogName.toLowerCase(Locale.ROOT));
  }

  private static CacheSettings createSettings(CacheProperties properties, String catalogName) {
    return properties
        .createPathSettings(CACHE_NAME_PREFIX + catalogName)
        .setPathsInSharedDirectories();
  }

  private static void rejectUnsupportedProperties(Set<String> names) {
    for (String name : new TreeSet<>(names)) {
      String reason = REASONS_BY_UNSUPPORTED_PROPERTY.get(name);
      if (reason != null) {
        throw new IllegalArgumentException(
            "%s does not apply to Nearside's cache manager: %s".formatted(name, reason));
      }
    }
  }

  /** With an unusable state directory, the cache would start and then bypass every read. */
  private static void createStateDirectory(Path directory) {
    try {
      Files.createDirectories(
          directory,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      if (!Files.isWritable(directory)) {
        throw new AccessDeniedException(directory.toString());
      }
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "Cannot use %s as %s: %s".formatted(directory, CacheProperties.STATE_DIRECTORY, e));
    }
  }
}
