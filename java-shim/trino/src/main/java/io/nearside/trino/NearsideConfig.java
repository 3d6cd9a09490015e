package io.nearside.trino;

import io.airlift.configuration.Config;
import io.airlift.configuration.ConfigDescription;
import io.airlift.configuration.ConfigSecuritySensitive;
import io.airlift.units.DataSize;
import io.nearside.bridge.config.CacheProperties;
import io.nearside.trino.catalog.CatalogCache;
import java.net.URI;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The catalog properties that exist only on Trino. {@link CacheProperties} parses those that other
 * engines also have.
 */
public final class NearsideConfig {
  private boolean metastoreEvents;
  private Optional<URI> preloadUrl = Optional.empty();
  private String preloadUser = "nearside";
  private Optional<String> preloadPassword = Optional.empty();
  private boolean autoPolicy;
  private Optional<String> advisorScorer = Optional.empty();
  private Optional<Double> advisorHeatThreshold = Optional.empty();
  private Optional<DataSize> advisorCapacity = Optional.empty();

  public boolean isMetastoreEvents() {
    return metastoreEvents;
  }

  @Config(CatalogCache.METASTORE_EVENTS_PROPERTY)
  @ConfigDescription("Cache metastore objects, and invalidate them from the notification log")
  public NearsideConfig setMetastoreEvents(boolean metastoreEvents) {
    this.metastoreEvents = metastoreEvents;
    return this;
  }

  public Optional<URI> getPreloadUrl() {
    return preloadUrl;
  }

  @Config("nearside.preload-url")
  @ConfigDescription("URL at which the coordinator submits preload and statistics queries")
  public NearsideConfig setPreloadUrl(@Nullable URI preloadUrl) {
    this.preloadUrl = Optional.ofNullable(preloadUrl);
    return this;
  }

  public String getPreloadUser() {
    return preloadUser;
  }

  @Config("nearside.preload-user")
  @ConfigDescription("User that runs the preload and statistics queries")
  public NearsideConfig setPreloadUser(String preloadUser) {
    this.preloadUser = preloadUser;
    return this;
  }

  public Optional<String> getPreloadPassword() {
    return preloadPassword;
  }

  @Config("nearside.preload-password")
  @ConfigDescription("Password of the preload user")
  @ConfigSecuritySensitive
  public NearsideConfig setPreloadPassword(@Nullable String preloadPassword) {
    this.preloadPassword = Optional.ofNullable(preloadPassword);
    return this;
  }

  public boolean isAutoPolicy() {
    return autoPolicy;
  }

  @Config("nearside.auto-policy")
  @ConfigDescription("Apply the advisor's plan daily, with lower priority than the rules file")
  public NearsideConfig setAutoPolicy(boolean autoPolicy) {
    this.autoPolicy = autoPolicy;
    return this;
  }

  public Optional<String> getAdvisorScorer() {
    return advisorScorer;
  }

  @Config("nearside.advisor-scorer")
  @ConfigDescription("Function by which the advisor scores tables: time-saved, heat or reach")
  public NearsideConfig setAdvisorScorer(@Nullable String advisorScorer) {
    this.advisorScorer = Optional.ofNullable(advisorScorer);
    return this;
  }

  public Optional<Double> getAdvisorHeatThreshold() {
    return advisorHeatThreshold;
  }

  @Config("nearside.advisor-heat-threshold")
  @ConfigDescription("Accesses per day at which the heat scorer counts a partition as hot")
  public NearsideConfig setAdvisorHeatThreshold(@Nullable Double advisorHeatThreshold) {
    this.advisorHeatThreshold = Optional.ofNullable(advisorHeatThreshold);
    return this;
  }

  public Optional<DataSize> getAdvisorCapacity() {
    return advisorCapacity;
  }

  @Config("nearside.advisor-capacity")
  @ConfigDescription("Total cache capacity of all workers that the advisor plans for")
  public NearsideConfig setAdvisorCapacity(@Nullable DataSize advisorCapacity) {
    this.advisorCapacity = Optional.ofNullable(advisorCapacity);
    return this;
  }
}
