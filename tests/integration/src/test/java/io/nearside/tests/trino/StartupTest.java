package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.StartupException;
import io.nearside.tests.fixtures.TrinoCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests errors that occur only in a new JVM. Each must stop the server with a single message. */
@DisruptiveSqlTest
final class StartupTest {
  private final SharedCluster cluster;
  private final Catalog catalog;

  StartupTest(SharedCluster cluster) {
    this.cluster = cluster;
    catalog = cluster.getStorage().newNearsideCatalog("refused").withDisk("32MB");
  }

  @Test
  void unsupportedTrinoVersionFailsStartup() {
    assertStartupFails(
        cluster
            .newTrinoBuilder("wrong-version")
            .overrideResource("io/trino/spi/trino-spi-version.txt", "999"),
        catalog,
        "Trino 999",
        "nearside-trino-999.jar",
        "connector.name");
  }

  @Test
  void unusableTempDirectoryFailsStartup() throws IOException {
    // File permissions would not stop root, which runs the tests in many containers.
    Path directory = Files.createFile(cluster.resolvePath("no-temp")).resolve("below");

    assertStartupFails(
        cluster.newTrinoBuilder("unusable-temp"),
        catalog.with("nearside.temp-directory", directory),
        "nearside.temp-directory",
        directory.toString());
  }

  private static void assertStartupFails(
      TrinoCluster.Builder server, Catalog invalidCatalog, String... expectedTexts) {
    String log =
        assertThrows(
                StartupException.class,
                () -> server.addCatalogs(List.of(invalidCatalog)).start().close())
            .getLog();

    assertThat(log.lines().filter(line -> line.contains("\tERROR\t")))
        .singleElement()
        .asString()
        .contains(expectedTexts);
  }
}
