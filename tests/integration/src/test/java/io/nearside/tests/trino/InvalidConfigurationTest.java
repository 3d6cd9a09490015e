package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * Tests that an invalid catalog is rejected with a single error that names the cause and the
 * property. {@code CREATE CATALOG} runs the same code as server startup, so only {@link
 * StartupTest} starts servers.
 */
@SqlTest
final class InvalidConfigurationTest {
  private final SharedCluster cluster;
  private final Catalog catalog;

  InvalidConfigurationTest(SharedCluster cluster) {
    this.cluster = cluster;
    catalog = cluster.getStorage().newNearsideCatalog("refused").withDisk("32MB");
  }

  @Test
  void unwritableDirectoryIsRejected() throws IOException {
    Path directory = createPathUnderRegularFile("no-cache");

    assertRejected(
        catalog.with("fs.cache.directories", directory),
        "fs.cache.directories",
        directory.toString(),
        "Not a directory");
  }

  @Test
  void malformedSizeIsRejected() {
    assertRejected(catalog.withDisk("plenty"), "fs.cache.max-sizes", "plenty");
  }

  @Test
  void malformedPercentageIsRejected() {
    assertRejected(
        cluster
            .getStorage()
            .newNearsideCatalog("refused")
            .with("fs.cache.directories", cluster.resolvePath("unused"))
            .with("fs.cache.max-disk-usage-percentages", "half"),
        "fs.cache.max-disk-usage-percentages",
        "half");
  }

  @Test
  void diskSizeBelowMinimumIsRejected() {
    assertRejected(catalog.withDisk("1MB"), "fs.cache.max-sizes", "16MB");
  }

  @Test
  void memorySizeBelowMinimumIsRejected() {
    assertRejected(catalog.with("nearside.memory-size", "1MB"), "nearside.memory-size", "8MB");
  }

  @Test
  void conflictingMemorySizeIsRejected() {
    assertRejected(catalog.with("nearside.memory-size", "64MB"), "nearside.memory-size", "256MB");
  }

  @Test
  void conflictingDirectorySizeIsRejected() {
    Path inUse =
        cluster.getTrino().getCoordinator().getCacheDirectory(cluster.getNearside().catalog());

    assertRejected(catalog.with("fs.cache.directories", inUse), "fs.cache.max-sizes", "512MB");
  }

  @Test
  void mismatchedListLengthsAreRejected() {
    assertRejected(catalog.withDisk("32MB,32MB"), "fs.cache.directories", "fs.cache.max-sizes");
  }

  // File permissions would not stop root, which runs the tests in many containers.
  private Path createPathUnderRegularFile(String name) throws IOException {
    return Files.createFile(cluster.resolvePath(name)).resolve("below");
  }

  private void assertRejected(Catalog invalidCatalog, String... expectedTexts) {
    assertThatThrownBy(() -> cluster.getTrino().createCatalog(invalidCatalog))
        .isInstanceOf(QueryException.class)
        .hasMessageContainingAll(expectedTexts)
        // Guice and Airlift prefix a second error with this text.
        .hasMessageNotContaining("\n2) ");
  }
}
