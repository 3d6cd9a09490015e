package io.nearside.bridge.connector;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

final class EngineVersionTest {
  private final EngineVersion version = new EngineVersion("Trino", "trino", "483");

  @Test
  void sameVersionIsAccepted() {
    assertThat(version.findMismatch("483", "nearside_hive")).isEmpty();
  }

  @Test
  void mismatchMessageNamesBothVersionsTheJarAndTheConnector() {
    assertThat(version.findMismatch("484", "nearside_hive").orElse(""))
        .contains(
            "for Trino 483",
            "server is Trino 484",
            "nearside-trino-484.jar",
            "connector.name=nearside_hive");
  }

  @Test
  void unknownServerVersionIsAMismatch() {
    assertThat(version.findMismatch(null, "nearside_hive")).isPresent();
  }
}
