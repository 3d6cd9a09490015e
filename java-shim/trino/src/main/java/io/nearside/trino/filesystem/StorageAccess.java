package io.nearside.trino.filesystem;

import static io.airlift.configuration.ConfigurationUtils.replaceEnvironmentVariables;

import com.google.inject.Injector;
import com.google.inject.Key;
import io.airlift.configuration.ConfigurationFactory;
import io.airlift.log.Logger;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheProperties;
import io.nearside.bridge.connector.StorageAuthorization;
import io.nearside.trino.internals.HdfsInternals;
import io.trino.filesystem.gcs.GcsFileSystemConfig;
import io.trino.filesystem.gcs.GcsFileSystemConfig.AuthType;
import io.trino.filesystem.s3.S3FileSystemConfig;
import io.trino.filesystem.s3.S3FileSystemConfig.S3SseType;
import io.trino.filesystem.s3.S3SecurityMappingEnabledConfig;
import io.trino.spi.security.ConnectorIdentity;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Describes which storage endpoints a catalog reads from, and with whose credentials. The
 * credential settings are read from the delegate after its creation, because catalog properties are
 * not their only source.
 */
public final class StorageAccess {
  private static final Logger log = Logger.get(StorageAccess.class);

  private static final String HADOOP_RESOURCES = "hive.config.resources";

  /**
   * These are part of every cache key. A change to this list makes all existing entries
   * unreachable.
   */
  private static final List<String> ENDPOINT_PROPERTIES =
      List.of(
          "azure.endpoint",
          "gcs.endpoint",
          HADOOP_RESOURCES,
          "local.location",
          "s3.endpoint",
          "s3.region");

  // Until resolveSettings is called, these have their most restrictive values.
  private volatile StorageAuthorization authorization = StorageAuthorization.UNRESOLVED;
  private volatile boolean hasDynamicEndpoints = true;

  /**
   * Formats the settings that determine which storage a URI refers to, as the delegate will resolve
   * them.
   */
  public static String formatEndpoints(Map<String, String> delegateProperties) {
    Map<String, String> properties = new HashMap<>(delegateProperties);
    // Only the HDFS module lets system properties override catalog properties.
    String resources = System.getProperty(HADOOP_RESOURCES);
    if (resources != null
        && Boolean.parseBoolean(properties.getOrDefault("fs.hadoop.enabled", "").strip())) {
      properties.put(HADOOP_RESOURCES, resources);
    }
    return CacheProperties.formatEndpoints(
        ENDPOINT_PROPERTIES, replaceEnvironmentVariables(properties));
  }

  /**
   * Reads the effective storage settings from the delegate's {@code injector}.
   *
   * @param hasVendedCredentials whether the table catalog issues storage credentials for each user
   */
  public void resolveSettings(Injector injector, boolean hasVendedCredentials) {
    boolean hasS3Mapping =
        injector
            .getInstance(ConfigurationFactory.class)
            .build(S3SecurityMappingEnabledConfig.class)
            .isEnabled();
    boolean hasGcsAccessTokens =
        findInstance(injector, GcsFileSystemConfig.class)
            .filter(config -> config.getAuthType() == AuthType.ACCESS_TOKEN)
            .isPresent();
    Optional<S3FileSystemConfig> s3Config = findInstance(injector, S3FileSystemConfig.class);
    authorization =
        new StorageAuthorization(
            hasVendedCredentials
                || hasS3Mapping
                || hasGcsAccessTokens
                || isHdfsImpersonationEnabled(injector),
            s3Config.filter(config -> config.getSseType() == S3SseType.CUSTOMER).isPresent());
    hasDynamicEndpoints =
        hasS3Mapping
            || (s3Config.filter(config -> config.getEndpoint() == null).isPresent()
                && hasSdkEndpoint());
    warnAboutUnsupportedHadoop(injector);
  }

  /**
   * Returns whether the endpoint of an S3 file can differ from the one in {@link #formatEndpoints}.
   */
  public boolean hasDynamicEndpoints() {
    return hasDynamicEndpoints;
  }

  public AccessMode getAccessMode(ConnectorIdentity identity) {
    return authorization.getAccessMode(identity.getExtraCredentials());
  }

  /** See {@link StorageAuthorization#hashIdentity}. */
  public String hashIdentity(ConnectorIdentity identity) {
    return authorization.hashIdentity(
        identity.getUser(), identity.getGroups(), identity.getExtraCredentials());
  }

  /** Returns empty if {@code injector} has no module that binds {@code type}. */
  public static <T> Optional<T> findInstance(Injector injector, Class<T> type) {
    return Optional.ofNullable(injector.getExistingBinding(Key.get(type)))
        .map(binding -> binding.getProvider().get());
  }

  /** Returns true, which is the safe answer, if the setting cannot be read. */
  private static boolean isHdfsImpersonationEnabled(Injector injector) {
    try {
      return HdfsInternals.isImpersonationEnabled(injector);
    } catch (ReflectiveOperationException | RuntimeException e) {
      log.warn(
          e,
          "Cannot read hive.hdfs.impersonation.enabled; every query will check its access to storage");
      return true;
    }
  }

  private static void warnAboutUnsupportedHadoop(Injector injector) {
    try {
      HdfsInternals.verifyHadoopMembers(injector);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      log.warn(
          e, "Cannot inspect the Hadoop classes of this server; files on HDFS may not be cached");
    }
  }

  /** Returns whether the AWS SDK has an endpoint that it uses if {@code s3.endpoint} is not set. */
  private static boolean hasSdkEndpoint() {
    return Stream.of(
            System.getProperty("aws.endpointUrl"),
            System.getProperty("aws.endpointUrlS3"),
            System.getenv("AWS_ENDPOINT_URL"),
            System.getenv("AWS_ENDPOINT_URL_S3"))
        .anyMatch(Objects::nonNull);
  }
}
