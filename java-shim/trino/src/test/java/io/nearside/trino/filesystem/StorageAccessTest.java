package io.nearside.trino.filesystem;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.inject.Guice;
import com.google.inject.Injector;
import io.airlift.configuration.ConfigurationFactory;
import io.nearside.bridge.config.AccessMode;
import io.trino.filesystem.gcs.GcsFileSystemConfig;
import io.trino.filesystem.s3.S3FileSystemConfig;
import io.trino.spi.security.ConnectorIdentity;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class StorageAccessTest {
  private static final ConnectorIdentity USER = ConnectorIdentity.ofUser("user");

  @ParameterizedTest
  @CsvSource({
    "s3.security-mapping.enabled, TRUE, USER",
    "s3.security-mapping.enabled, false, CATALOG",
    "s3.sse.type, customer, SECRET_KEY",
    "s3.sse.type, S3, CATALOG",
    "gcs.auth-type, Access-Token, USER"
  })
  void accessModeFollowsDelegateSettings(String name, String value, AccessMode expectedMode) {
    Map<String, String> properties = new HashMap<>(Map.of(name, value));
    if (expectedMode == AccessMode.SECRET_KEY) {
      properties.put("s3.sse.customer-key", "key");
    }
    assertThat(resolveAccess(properties, false).getAccessMode(USER)).isEqualTo(expectedMode);
  }

  @Test
  void vendedCredentialsAndUnresolvedSettingsRequireAccessCheck() {
    assertThat(resolveAccess(Map.of(), true).getAccessMode(USER)).isEqualTo(AccessMode.USER);
    assertThat(new StorageAccess().getAccessMode(USER)).isEqualTo(AccessMode.USER);
  }

  @Test
  void extraCredentialsRequireAccessCheck() {
    ConnectorIdentity identity =
        ConnectorIdentity.forUser("user").withExtraCredentials(Map.of("token", "t")).build();
    assertThat(resolveAccess(Map.of(), false).getAccessMode(identity)).isEqualTo(AccessMode.USER);
  }

  @Test
  void endpointsIncludeSystemPropertiesAndEnvironmentVariables() {
    System.setProperty("hive.config.resources", "${ENV:PATH}/site.xml");
    try {
      assertThat(StorageAccess.formatEndpoints(Map.of("fs.hadoop.enabled", "TRUE")))
          .isEqualTo("hive.config.resources=%s/site.xml", System.getenv("PATH"));
      assertThat(StorageAccess.formatEndpoints(Map.of())).isEmpty();
    } finally {
      System.clearProperty("hive.config.resources");
    }
  }

  @Test
  void endpointsExcludeSecretsAndTuningProperties() {
    Map<String, String> properties =
        Map.of(
            "s3.region",
            "r",
            "s3.endpoint",
            "e",
            "s3.aws-secret-key",
            "k",
            "s3.max-connections",
            "9");
    assertThat(StorageAccess.formatEndpoints(properties)).isEqualTo("s3.endpoint=e\ns3.region=r");
  }

  private static StorageAccess resolveAccess(
      Map<String, String> properties, boolean hasVendedCredentials) {
    ConfigurationFactory factory = new ConfigurationFactory(properties);
    Injector injector =
        Guice.createInjector(binder -> {
          binder.bind(ConfigurationFactory.class).toInstance(factory);
          binder.bind(S3FileSystemConfig.class).toInstance(factory.build(S3FileSystemConfig.class));
          binder
              .bind(GcsFileSystemConfig.class)
              .toInstance(factory.build(GcsFileSystemConfig.class));
        });
    StorageAccess access = new StorageAccess();
    access.resolveSettings(injector, hasVendedCredentials);
    return access;
  }
}
