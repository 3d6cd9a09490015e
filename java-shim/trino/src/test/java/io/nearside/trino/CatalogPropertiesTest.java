package io.nearside.trino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.trino.spi.TrinoException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class CatalogPropertiesTest {
  private static final String TINY_STRIPE_THRESHOLD = "hive.orc.tiny-stripe-threshold";

  @Test
  void delegateReceivesEveryUnusedProperty() {
    CatalogProperties properties =
        parseProperties(
            Map.of(
                "fs.cache.enabled", "TRUE",
                "fs.cache.directories", "/a, /b",
                "fs.cache.max-sizes", "1GB , 2GB",
                "fs.cache.page-size", "64kB",
                "nearside.preload-user", "loader",
                "nearside.misspelled", "1",
                "hive.metastore", "file"));
    assertThat(properties.delegateProperties())
        .containsOnlyKeys("nearside.misspelled", "hive.metastore", TINY_STRIPE_THRESHOLD);
    assertThat(properties.isCacheEnabled()).isTrue();
    assertThat(properties.cacheSettings().hasDisks()).isTrue();
    assertThat(properties.config().getPreloadUser()).isEqualTo("loader");
  }

  @Test
  void disabledCacheAddsNoDelegateProperty() {
    CatalogProperties properties =
        parseProperties(
            Map.of("fs.cache.enabled", "false", "fs.cache.ttl", "1d", "hive.metastore", "file"));
    assertThat(properties.isCacheEnabled()).isFalse();
    assertThat(properties.delegateProperties()).containsOnlyKeys("hive.metastore");
  }

  @Test
  void explicitPropertyOverridesCacheDefault() {
    assertThat(parseProperties(Map.of(TINY_STRIPE_THRESHOLD, "4MB")).delegateProperties())
        .containsEntry(TINY_STRIPE_THRESHOLD, "4MB");
  }

  @ParameterizedTest
  @CsvSource({
    "fs.cache.max-sizes, lots",
    "nearside.memory-size, -1GB",
    "fs.cache.ttl, 7",
    "fs.cache.max-disk-usage-percentages, 50%",
    "fs.cache.enabled, yes",
    "nearside.advisor-capacity, lots",
    "nearside.rules-file, ''"
  })
  void errorNamesInvalidPropertyAndValue(String name, String value) {
    assertThatThrownBy(() -> parseProperties(Map.of(name, value)))
        .isInstanceOf(TrinoException.class)
        .hasMessageContaining(name)
        .hasMessageContaining(value);
  }

  @Test
  void preloadPasswordRequiresHttps() {
    assertThatThrownBy(() ->
            parseProperties(
                Map.of(
                    "nearside.preload-url",
                    "http://localhost:8080",
                    "nearside.preload-password",
                    "secret")))
        .isInstanceOf(TrinoException.class)
        .hasMessageContaining("nearside.preload-url must use https");
  }

  private static CatalogProperties parseProperties(Map<String, String> properties) {
    return CatalogProperties.parse("hive", properties, true);
  }
}
