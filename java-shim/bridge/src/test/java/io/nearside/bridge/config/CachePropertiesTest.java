package io.nearside.bridge.config;

import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class CachePropertiesTest {
  @ParameterizedTest
  @CsvSource({"7B, 7", "64kB, 65536", "512 mb, 536870912", "1.5TB, 1649267441664"})
  void sizeUsesBinaryUnitsInAnyLetterCase(String value, long expectedBytes) {
    assertThat(CacheProperties.parseBytes(value)).isEqualTo(expectedBytes);
  }

  @ParameterizedTest
  @CsvSource({"3000000ns, 3", "2500us, 2", "90s, 90000", "1.5m, 90000", "7D, 604800000"})
  void durationIsTruncatedToMilliseconds(String value, long expectedMillis) {
    assertThat(CacheProperties.parseDuration(value)).isEqualTo(Duration.ofMillis(expectedMillis));
  }

  @ParameterizedTest
  @CsvSource({
    "fs.cache.max-sizes, '1GB,lots', expected a size",
    "fs.cache.max-disk-usage-percentages, 50%, expected an integer",
    "fs.cache.page-size, 64, expected a size",
    "fs.cache.ttl, 7, expected a duration",
    "nearside.kms-data-on-disk, yes, expected true or false",
    "nearside.memory-size, -1GB, expected a size",
    "nearside.memory-size, 9999999999PB, the value overflows",
    "nearside.worker-grace-period, 1w, expected a duration"
  })
  void invalidValueIsRejectedWithThePropertyName(String name, String value, String reason) {
    CacheProperties properties = new CacheProperties(singletonMap(name, value));

    assertThatThrownBy(() -> properties.createCatalogSettings("hive", "", false))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("Invalid value '%s' for %s: %s", value, name, reason);
  }

  @Test
  void blankValueIsUnsetUnlessItIsRejected() {
    CacheProperties properties = new CacheProperties(singletonMap("nearside.rules-file", " "));

    assertThat(properties.getValue(CacheProperties.RULES_FILE, String::length)).isEmpty();
    properties.rejectBlankValues(CacheProperties.NAMESPACE);
    assertThatThrownBy(() -> properties.rejectBlankValues(CacheProperties.RULES_FILE))
        .hasMessageStartingWith("Invalid value '' for nearside.rules-file");
  }

  @Test
  void onlyUnusedCachePropertiesAreRejected() {
    Map<String, String> values = new HashMap<>();
    values.put("fs.cache.ttl", "1d");
    values.put("hive.metastore", "file");
    values.put("nearside.namespace", "lake");
    values.put("Nearside.Memory-Size", "1GB");
    CacheProperties properties = new CacheProperties(values);

    properties.createSettings("hadoop", "");

    assertThat(properties.getUsedNames())
        .contains("fs.cache.ttl", "nearside.memory-size")
        .doesNotContain("nearside.namespace");
    assertThatThrownBy(() -> properties.rejectUnusedProperties("Hadoop"))
        .hasMessage(
            "Nearside for Hadoop has no setting [Nearside.Memory-Size, nearside.namespace]");
  }

  /** The format is part of every cache key on disk. */
  @Test
  void endpointFormatIsStable() {
    Map<String, String> values = new HashMap<>();
    values.put("s3.region", "r");
    values.put("s3.endpoint", "e");
    values.put("s3.aws-secret-key", "k");

    assertThat(
            CacheProperties.formatEndpoints(
                Arrays.asList("gcs.endpoint", "s3.endpoint", "s3.region"), values))
        .isEqualTo("s3.endpoint=e\ns3.region=r");
  }
}
