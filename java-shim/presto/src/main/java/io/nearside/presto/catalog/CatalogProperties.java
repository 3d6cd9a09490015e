package io.nearside.presto.catalog;

import static io.nearside.bridge.config.CacheProperties.DIRECTORIES;
import static io.nearside.bridge.config.CacheProperties.MAX_SIZES;

import io.nearside.bridge.config.CacheProperties;
import io.nearside.bridge.config.CacheSettings;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Separates a catalog's properties into those of Nearside and those of the Hive connector. An
 * invalid property causes an {@link IllegalArgumentException} whose message names it.
 */
public final class CatalogProperties {
  public static final String CACHE_TABLES_USERS = "nearside.cache-tables-users";

  private static final Pattern ENVIRONMENT_REFERENCE = Pattern.compile("\\$\\{ENV:([^}]+)}");

  /**
   * Presto prefixes its ORC and Parquet cache properties with the catalog name, so in a catalog
   * named {@code nearside} they look like Nearside's properties.
   */
  private static final String HIVE_METADATA_CACHE_REGEX = "nearside\\.(orc|parquet)\\..*";

  private static final String S3_ENDPOINT = "hive.s3.endpoint";

  /** These are part of every cache key. A change to this list makes all entries unreachable. */
  private static final List<String> ENDPOINT_PROPERTIES =
      Arrays.asList("hive.config.resources", S3_ENDPOINT);

  private static final String BUILT_IN_CACHE_ENABLED = "cache.enabled";
  private static final String BUILT_IN_CACHE_DIRECTORY = "cache.base-directory";
  private static final String QUOTA_SCOPE = "cache.cache-quota-scope";

  private final Map<String, String> hiveProperties = new HashMap<>();
  private final CacheProperties cacheProperties;
  private final Optional<Pattern> cacheTablesUsers;

  public CatalogProperties(Map<String, String> properties) {
    Map<String, String> nearsideProperties = new HashMap<>();
    properties.forEach((name, value) -> {
      if (CacheProperties.isCacheProperty(name) && !name.matches(HIVE_METADATA_CACHE_REGEX)) {
        nearsideProperties.put(name, value);
      } else {
        hiveProperties.put(name, value);
      }
    });
    // The directory and size of Presto's built-in cache are the defaults for Nearside's disk tier.
    String builtInDirectory = properties.get(BUILT_IN_CACHE_DIRECTORY);
    if (hasValue(BUILT_IN_CACHE_ENABLED, "true")
        && builtInDirectory != null
        && !properties.containsKey(DIRECTORIES)) {
      nearsideProperties.put(DIRECTORIES, URI.create(builtInDirectory.trim()).getPath());
      nearsideProperties.putIfAbsent(
          MAX_SIZES, properties.getOrDefault("cache.alluxio.max-cache-size", "2GB"));
    }
    cacheProperties = new CacheProperties(nearsideProperties);
    cacheTablesUsers = cacheProperties.getValue(CACHE_TABLES_USERS, Pattern::compile);
  }

  public boolean isEnabled() {
    return cacheProperties.isEnabled();
  }

  /** Returns the properties for the Hive connector, which rejects any name it does not know. */
  public Map<String, String> getHiveProperties() {
    return hiveProperties;
  }

  /** Returns {@link #getHiveProperties} plus the values without which no file is cacheable. */
  public Map<String, String> getHivePropertiesForCaching() {
    Map<String, String> properties = new HashMap<>(hiveProperties);
    properties.putIfAbsent("hive.node-selection-strategy", "SOFT_AFFINITY");
    properties.put(BUILT_IN_CACHE_ENABLED, "true");
    // This cache type starts nothing until its file system is created, and Nearside replaces that.
    properties.put("cache.type", "ALLUXIO");
    return properties;
  }

  public Optional<Pattern> getCacheTablesUsers() {
    return cacheTablesUsers;
  }

  /** Returns the effective value of {@code hive.s3.endpoint}, or an empty string. */
  String getS3Endpoint() {
    return resolveValue(S3_ENDPOINT).orElse("");
  }

  /** Formats the effective values of the properties that determine what a URI refers to. */
  String formatEndpoints() {
    Map<String, String> values = new HashMap<>();
    for (String name : ENDPOINT_PROPERTIES) {
      resolveValue(name).ifPresent(value -> values.put(name, value));
    }
    return CacheProperties.formatEndpoints(ENDPOINT_PROPERTIES, values);
  }

  CacheSettings createCacheSettings(String catalogName, boolean isCoordinator) {
    if (hasValue(QUOTA_SCOPE, "partition")
        && hiveProperties.containsKey("cache.default-cache-quota")) {
      throw new IllegalArgumentException(
          QUOTA_SCOPE
              + " must be GLOBAL, SCHEMA or TABLE, because Nearside has no partition quotas");
    }
    CacheSettings settings =
        cacheProperties.createCatalogSettings(catalogName, formatEndpoints(), isCoordinator);
    cacheProperties.rejectUnusedProperties("PrestoDB");
    return settings;
  }

  private boolean hasValue(String name, String expectedValue) {
    return resolveValue(name).orElse("").trim().equalsIgnoreCase(expectedValue);
  }

  /**
   * Resolves a Hive property before the connector exists, in the same way as the connector: a
   * system property overrides the catalog's value, and then an environment reference is replaced.
   */
  private Optional<String> resolveValue(String name) {
    return Optional.ofNullable(System.getProperty(name, hiveProperties.get(name)))
        .map(value -> {
          Matcher reference = ENVIRONMENT_REFERENCE.matcher(value);
          return reference.matches() ? System.getenv(reference.group(1)) : value;
        });
  }
}
