package io.nearside.presto.catalog;

import static com.google.common.base.Strings.isNullOrEmpty;
import static java.util.Collections.emptyList;
import static java.util.stream.Collectors.toList;

import com.facebook.airlift.configuration.ConfigurationFactory;
import com.facebook.presto.hive.HiveClientConfig;
import com.facebook.presto.hive.gcs.HiveGcsConfig;
import com.facebook.presto.hive.s3.HiveS3Config;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.HostAddress;
import com.facebook.presto.spi.Node;
import com.facebook.presto.spi.NodeManager;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.security.ConnectorIdentity;
import com.google.inject.Injector;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.connector.ConnectorCache;
import io.nearside.bridge.connector.StorageAuthorization;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.split.Worker;
import javax.annotation.PreDestroy;

/** One catalog's cache on this node, with the catalog's endpoint and authorization settings. */
public final class CatalogCache implements AutoCloseable {
  private final Node currentNode;
  private final String s3Endpoint;
  private final ConnectorCache<HostAddress> connectorCache;

  /** {@link #resolveAuthorization} sets this before the first query. */
  private volatile StorageAuthorization authorization = StorageAuthorization.UNRESOLVED;

  public CatalogCache(String catalogName, CatalogProperties properties, NodeManager nodeManager)
      throws StartupException {
    currentNode = nodeManager.getCurrentNode();
    s3Endpoint = properties.getS3Endpoint();
    connectorCache =
        new ConnectorCache<>(
            catalogName,
            properties
                .createCacheSettings(catalogName, currentNode.isCoordinator())
                .setLocalNode(currentNode.getNodeIdentifier(), currentNode.getHost()),
            () ->
                nodeManager.getWorkerNodes().stream()
                    .map(CatalogCache::toWorker)
                    .collect(toList()));
  }

  public static TableKey toTableKey(SchemaTableName table) {
    return new TableKey(table.getSchemaName(), table.getTableName());
  }

  public Node getCurrentNode() {
    return currentNode;
  }

  /** Returns the effective value of {@code hive.s3.endpoint}, or an empty string. */
  public String getS3Endpoint() {
    return s3Endpoint;
  }

  public ConnectorCache<HostAddress> getConnectorCache() {
    return connectorCache;
  }

  /**
   * Reads the impersonation and encryption settings from the Hive connector's {@code injector},
   * because system properties and environment variables can override the catalog's properties.
   */
  public void resolveAuthorization(Injector injector) {
    ConfigurationFactory configFactory = injector.getInstance(ConfigurationFactory.class);
    HiveS3Config s3Config = configFactory.build(HiveS3Config.class);
    boolean isPerUser =
        configFactory.build(HiveClientConfig.class).isHdfsImpersonationEnabled()
            || configFactory.build(HiveGcsConfig.class).isUseGcsAccessToken();
    boolean hasClientKey =
        !isNullOrEmpty(s3Config.getS3KmsKeyId())
            || !isNullOrEmpty(s3Config.getS3EncryptionMaterialsProvider());
    authorization = new StorageAuthorization(isPerUser, hasClientKey);
  }

  public AccessMode getAccessMode(ConnectorSession session) {
    return authorization.getAccessMode(session.getIdentity().getExtraCredentials());
  }

  /** See {@link StorageAuthorization#hashIdentity}. A PrestoDB identity has no groups. */
  public String hashIdentity(ConnectorIdentity identity) {
    return authorization.hashIdentity(
        identity.getUser(), emptyList(), identity.getExtraCredentials());
  }

  @Override
  @PreDestroy
  public void close() {
    connectorCache.close();
  }

  private static Worker<HostAddress> toWorker(Node node) {
    return new Worker<>(node.getNodeIdentifier(), node.getHost(), node.getHostAndPort());
  }
}
