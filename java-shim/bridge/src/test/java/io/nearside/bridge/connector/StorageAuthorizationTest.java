package io.nearside.bridge.connector;

import static java.util.Collections.emptyList;
import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.config.AccessMode;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class StorageAuthorizationTest {
  @ParameterizedTest
  @CsvSource({
    "false, false, false, CATALOG",
    "true, false, false, USER",
    "false, false, true, USER",
    "true, true, true, SECRET_KEY"
  })
  void accessModeFollowsTheConfigurationAndTheSession(
      boolean isPerUser, boolean hasClientKey, boolean hasCredentials, AccessMode expectedMode) {
    Map<String, String> credentials = hasCredentials ? singletonMap("token", "t") : emptyMap();

    assertThat(new StorageAuthorization(isPerUser, hasClientKey).getAccessMode(credentials))
        .isEqualTo(expectedMode);
  }

  @Test
  void identityHashIsStableAndIgnoresOrder() {
    Map<String, String> credentials = new LinkedHashMap<>();
    credentials.put("b", "2");
    credentials.put("a", "1");

    assertThat(
            StorageAuthorization.UNRESOLVED.hashIdentity(
                "zoë", Arrays.asList("users", "admins"), credentials))
        .isEqualTo("f346caf0b1828f379f063d9ea19049538d58993db9f4e31ee910024480cad966");
  }

  @Test
  void identityHashIsEmptyIfAllUsersShareTheCatalogCredentials() {
    assertThat(
            new StorageAuthorization(false, false).hashIdentity("alice", emptyList(), emptyMap()))
        .isEmpty();
  }
}
