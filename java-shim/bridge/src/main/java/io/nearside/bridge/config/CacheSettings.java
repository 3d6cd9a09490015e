package io.nearside.bridge.config;

import io.nearside.bridge.protocol.Protocol;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.List;

/** The settings of one catalog as the user configured them. The native library validates them. */
public final class CacheSettings {
  public static final Duration DEFAULT_TTL = Duration.ofDays(7);
  public static final Duration DEFAULT_WORKER_GRACE = Duration.ofMinutes(10);

  private final Protocol.CatalogConfig.Builder config = Protocol.CatalogConfig.newBuilder();
  private boolean isKmsDataOnDiskAllowed;
  private Path tempDirectory = Paths.get(System.getProperty("java.io.tmpdir"));

  /**
   * Creates settings with the default memory size and no disks.
   *
   * @param endpoints all settings that determine which storage system a URI refers to
   */
  public CacheSettings(String catalogName, String endpoints) {
    config
        .setCatalogName(catalogName)
        .setEndpoints(endpoints)
        .setTtlMillis(DEFAULT_TTL.toMillis())
        .setWorkerGraceMillis(DEFAULT_WORKER_GRACE.toMillis());
  }

  /**
   * Sets the cache directories. Either {@code maxBytes} or {@code volumePercentages} must have one
   * element for each directory, and the other must be empty.
   */
  public CacheSettings setDisks(
      List<String> directories, List<Long> maxBytes, List<Integer> volumePercentages) {
    config.clearDirectories().addAllDirectories(directories);
    config.clearDirectoryBytes().addAllDirectoryBytes(maxBytes);
    config.clearDirectoryPercentages();
    volumePercentages.forEach(config::addDirectoryPercentages);
    return this;
  }

  public boolean hasDisks() {
    return config.getDirectoriesCount() > 0;
  }

  /** Sets whether the disks may hold the plaintext of files that storage encrypts with KMS. */
  public CacheSettings setKmsDataOnDiskAllowed(boolean isAllowed) {
    isKmsDataOnDiskAllowed = isAllowed;
    return this;
  }

  public boolean isKmsDataOnDiskAllowed() {
    return isKmsDataOnDiskAllowed;
  }

  public CacheSettings setTtl(Duration ttl) {
    config.setTtlMillis(ttl.toMillis());
    return this;
  }

  public CacheSettings setMemoryBytes(long memoryBytes) {
    config.setMemoryBytes(memoryBytes);
    return this;
  }

  /** Sets the namespace. Catalogs with the same namespace share epochs and entries. */
  public CacheSettings setNamespace(String namespace) {
    config.setNamespace(namespace);
    return this;
  }

  /**
   * Sets the directory that records invalidations. In an engine, only the coordinator has one, and
   * it also enables the advisor.
   */
  public CacheSettings setStateDirectory(Path directory) {
    config.setStateDirectory(directory.toAbsolutePath().normalize().toString());
    return this;
  }

  public CacheSettings setRulesFile(Path file) {
    config.setRulesFile(file.toAbsolutePath().toString());
    return this;
  }

  /** Sets whether the advisor's plan affects admission. */
  public CacheSettings setAutoPolicy(boolean isAutoPolicy) {
    config.getAdvisorBuilder().setIsAutoPolicy(isAutoPolicy);
    return this;
  }

  public CacheSettings setAdvisorScorer(String scorer) {
    config.getAdvisorBuilder().setScorer(scorer);
    return this;
  }

  public CacheSettings setAdvisorHeatThreshold(double accessesPerDay) {
    config.getAdvisorBuilder().setHeatThreshold(accessesPerDay);
    return this;
  }

  /** Sets the total cache capacity of all workers that the advisor plans for. */
  public CacheSettings setAdvisorCapacityBytes(long capacityBytes) {
    config.getAdvisorBuilder().setCapacityBytes(capacityBytes);
    return this;
  }

  /** Identifies this node in the engine's cluster. Placement and system tables require it. */
  public CacheSettings setLocalNode(String nodeId, String host) {
    config.getLocalNodeBuilder().setId(nodeId).setHost(host);
    return this;
  }

  /** Sets how long an absent worker stays on the hash ring. */
  public CacheSettings setWorkerGrace(Duration grace) {
    config.setWorkerGraceMillis(grace.toMillis());
    return this;
  }

  /**
   * Sets whether new partitions from the metastore's notification log are queued for preloading.
   */
  public CacheSettings setPreloadEnabled(boolean isEnabled) {
    config.setIsPreloadEnabled(isEnabled);
    return this;
  }

  /**
   * Configures the cache of a Hadoop client, which opens paths and has no metadata cache, placement
   * or advisor. Each directory is divided among {@code processCount} processes, and a process that
   * finds no free part runs without that directory.
   */
  public CacheSettings setProcessCount(int processCount) {
    config.setProcessCount(processCount);
    return this;
  }

  /**
   * Configures a cache that opens paths like that of a Hadoop client, but does not divide its
   * directories. It can therefore share them with the connectors of this process.
   */
  public CacheSettings setPathsInSharedDirectories() {
    return setProcessCount(0);
  }

  /** Sets the directory into which the native library is extracted. */
  public CacheSettings setTempDirectory(Path tempDirectory) {
    this.tempDirectory = tempDirectory;
    return this;
  }

  public Path getTempDirectory() {
    return tempDirectory;
  }

  /** Internal to the bridge: returns these settings as a serialized {@code CatalogConfig}. */
  public byte[] serialize(long nonHeapMemoryBytes) {
    return config.clone().setNonHeapMemoryBytes(nonHeapMemoryBytes).build().toByteArray();
  }
}
