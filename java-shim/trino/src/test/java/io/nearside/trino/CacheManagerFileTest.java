package io.nearside.trino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.trino.spi.TrinoException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

final class CacheManagerFileTest {
  private static final Map<String, String> ENABLED_CATALOG = Map.of("fs.cache.enabled", "true");

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"alluxio", "nearside"})
  void managerSettingsAreDefaultsOfEnabledCatalog(String managerName) throws IOException {
    Properties system =
        writeNodeFiles(
            "cache-manager.name=" + managerName,
            "fs.cache.directories=${ENV:PATH}",
            "fs.cache.max-sizes=1GB",
            "fs.cache.ttl=1d",
            "nearside.single-account-catalogs=delta");

    assertThat(
            CacheManagerFile.addInheritedProperties(
                "hive", Map.of("fs.cache.enabled", "true", "fs.cache.ttl", "2d"), system))
        .isEqualTo(
            Map.of(
                "fs.cache.enabled",
                "true",
                "fs.cache.directories",
                System.getenv("PATH"),
                "fs.cache.max-sizes",
                "1GB",
                "fs.cache.ttl",
                "2d"));
  }

  static List<Map<String, String>> listIndependentCatalogs() {
    return List.of(
        Map.of(),
        Map.of("fs.cache.enabled", "false"),
        Map.of("fs.cache.enabled", "true", "fs.cache.directories", "/own"));
  }

  @ParameterizedTest
  @MethodSource("listIndependentCatalogs")
  void otherCatalogsInheritNothing(Map<String, String> catalog) throws IOException {
    Properties system =
        writeNodeFiles(
            "cache-manager.name=alluxio", "fs.cache.directories=/cache", "fs.cache.max-sizes=1GB");

    assertThat(CacheManagerFile.addInheritedProperties("hive", catalog, system)).isEqualTo(catalog);
  }

  @Test
  void catalogIsUnchangedWithoutDataCacheManager() throws IOException {
    for (Properties system :
        List.of(new Properties(), writeNodeFiles("cache-manager.name=other", "fs.cache.ttl=1d"))) {
      assertThat(CacheManagerFile.addInheritedProperties("hive", ENABLED_CATALOG, system))
          .isEqualTo(ENABLED_CATALOG);
    }
  }

  @Test
  void systemPropertyOverridesServerFile() throws IOException {
    Properties system = writeNodeFiles("cache-manager.name=alluxio", "fs.cache.ttl=1d");
    system.setProperty("cache-manager.config-files", directory.resolve("missing").toString());

    assertThatThrownBy(
            () -> CacheManagerFile.addInheritedProperties("hive", ENABLED_CATALOG, system))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll(directory.resolve("missing").toString(), "fs.cache.directories");
  }

  @Test
  void errorNamesPropertyWithUnresolvedSecret() throws IOException {
    Properties system =
        writeNodeFiles("cache-manager.name=alluxio", "fs.cache.ttl=${keystore:ttl}");

    assertThatThrownBy(
            () -> CacheManagerFile.addInheritedProperties("hive", ENABLED_CATALOG, system))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll("fs.cache.ttl", "data.properties");
  }

  /** Returns the system properties of a server that lists the memory manager and a second one. */
  private Properties writeNodeFiles(String... managerLines) throws IOException {
    Path memoryFile =
        Files.writeString(directory.resolve("memory.properties"), "cache-manager.name=memory");
    Path dataFile = Files.write(directory.resolve("data.properties"), List.of(managerLines));
    Path serverFile =
        Files.writeString(
            directory.resolve("config.properties"),
            "cache-manager.config-files=%s, %s".formatted(memoryFile, dataFile));
    Properties system = new Properties();
    system.setProperty("config", serverFile.toString());
    return system;
  }
}
