package io.nearside.trino;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;
import static java.util.stream.Collectors.joining;

import com.google.inject.ConfigurationException;
import com.google.inject.spi.Message;
import io.airlift.configuration.ConfigurationFactory;
import io.airlift.units.DataSize;
import io.nearside.bridge.config.CacheProperties;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.trino.filesystem.StorageAccess;
import io.trino.spi.TrinoException;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * A catalog's properties, divided between Nearside and the delegate connector.
 *
 * @param delegateProperties all properties that Nearside does not use. The delegate rejects the
 *     names that it does not know, including misspelled names of Nearside's properties.
 */
record CatalogProperties(
    boolean isCacheEnabled,
    CacheSettings cacheSettings,
    NearsideConfig config,
    Map<String, String> delegateProperties) {
  /** Throws a {@link TrinoException} that names the property if a value is invalid. */
  static CatalogProperties parse(
      String catalogName, Map<String, String> properties, boolean isCoordinator) {
    ConfigurationFactory configFactory = new ConfigurationFactory(properties);
    NearsideConfig config = buildConfig(configFactory);
    Map<String, String> delegateProperties = new HashMap<>(properties);
    configFactory
        .getUsedProperties()
        .forEach(property -> delegateProperties.remove(property.name()));

    CacheProperties cacheProperties = new CacheProperties(properties);
    try {
      boolean isCacheEnabled = cacheProperties.isEnabled();
      String endpoints = "";
      if (isCacheEnabled) {
        cacheProperties.rejectBlankValues(CacheProperties.RULES_FILE, CacheProperties.NAMESPACE);
        endpoints = StorageAccess.formatEndpoints(delegateProperties);
        // With Trino's default of 8MB, a scan of few columns copies whole stripes out of the cache.
        delegateProperties.putIfAbsent("hive.orc.tiny-stripe-threshold", "1MB");
      }
      CacheSettings settings =
          cacheProperties.createCatalogSettings(catalogName, endpoints, isCoordinator);
      configureAdvisor(settings, config);
      delegateProperties.keySet().removeAll(cacheProperties.getUsedNames());
      return new CatalogProperties(
          isCacheEnabled, settings, config, Map.copyOf(delegateProperties));
    } catch (IllegalArgumentException e) {
      throw new TrinoException(CONFIGURATION_INVALID, e.getMessage());
    }
  }

  private static NearsideConfig buildConfig(ConfigurationFactory configFactory) {
    try {
      NearsideConfig config = configFactory.build(NearsideConfig.class);
      config.getPreloadUrl().ifPresent(url -> checkPreloadUrl(url, config));
      return config;
    } catch (ConfigurationException e) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          e.getErrorMessages().stream().map(Message::getMessage).collect(joining("; ")));
    }
  }

  private static void configureAdvisor(CacheSettings settings, NearsideConfig config) {
    settings.setAutoPolicy(config.isAutoPolicy());
    config.getAdvisorScorer().ifPresent(settings::setAdvisorScorer);
    config.getAdvisorHeatThreshold().ifPresent(settings::setAdvisorHeatThreshold);
    config.getAdvisorCapacity().map(DataSize::toBytes).ifPresent(settings::setAdvisorCapacityBytes);
  }

  private static void checkPreloadUrl(URI url, NearsideConfig config) {
    if (url.getHost() == null
        || !Set.of("http", "https").contains(String.valueOf(url.getScheme()))) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          "nearside.preload-url must be the coordinator's address, such as http://localhost:8080");
    }
    if (config.getPreloadPassword().isPresent() && !url.getScheme().equals("https")) {
      throw new TrinoException(
          CONFIGURATION_INVALID,
          "nearside.preload-url must use https, since nearside.preload-password is set");
    }
  }
}
