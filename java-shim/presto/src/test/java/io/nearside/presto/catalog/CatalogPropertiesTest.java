package io.nearside.presto.catalog;

import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ImmutableMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class CatalogPropertiesTest {
  @ParameterizedTest
  @CsvSource({
    "fs.cache.ttl, soon, Invalid value 'soon' for fs.cache.ttl",
    "fs.cache.max-sizes, '1GB,lots', for fs.cache.max-sizes: expected a size",
    "nearside.memory-size, 9999999999PB, for nearside.memory-size: the value overflows",
    "nearside.metastore-events, true, PrestoDB has no setting [nearside.metastore-events]",
    "cache.cache-quota-scope, Partition, cache.cache-quota-scope must be"
  })
  void invalidPropertyIsRejectedByName(String name, String value, String expectedMessage) {
    Map<String, String> properties =
        ImmutableMap.of(name, value, "cache.default-cache-quota", "1GB");

    assertThatThrownBy(() -> new CatalogProperties(properties).createCacheSettings("hive", false))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void endpointsIncludeSystemPropertiesAndEnvironmentVariables() {
    CatalogProperties properties = new CatalogProperties(singletonMap("hive.s3.endpoint", "first"));
    assertThat(properties.formatEndpoints()).isEqualTo("hive.s3.endpoint=first");
    System.setProperty("hive.s3.endpoint", "${ENV:PATH}");
    try {
      assertThat(properties.formatEndpoints())
          .isEqualTo("hive.s3.endpoint=" + System.getenv("PATH"));
    } finally {
      System.clearProperty("hive.s3.endpoint");
    }
  }

  @Test
  void catalogNamedNearsideRetainsItsHiveProperties() {
    Map<String, String> hiveProperties =
        singletonMap("nearside.orc.file-tail-cache-enabled", "true");
    CatalogProperties properties = new CatalogProperties(hiveProperties);

    assertThat(properties.createCacheSettings("nearside", false).hasDisks()).isFalse();
    assertThat(properties.getHiveProperties()).isEqualTo(hiveProperties);
  }

  @Test
  void disabledCacheLeavesHivePropertiesUnchanged() {
    CatalogProperties properties =
        new CatalogProperties(
            ImmutableMap.of(
                "fs.cache.enabled",
                "False",
                "nearside.memory-size",
                "1GB",
                "hive.metastore",
                "file"));

    assertThat(properties.isEnabled()).isFalse();
    assertThat(properties.getHiveProperties()).isEqualTo(singletonMap("hive.metastore", "file"));
  }
}
