package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.CacheManager;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoInstallation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Tests a catalog whose cache directories are in the file of Trino's own cache manager. */
@DisruptiveSqlTest
final class InheritedSettingsTest {
  @BeforeAll
  static void assumeCacheManagers() {
    TrinoInstallation.get().assumeReleaseAtLeast(484);
  }

  @Test
  void catalogOfBuiltInCacheNeedsOnlyNewConnectorName(SharedCluster cluster) throws IOException {
    cluster.createTable("inherited", "PARQUET", "SELECT * FROM tpch.tiny.part");
    String sql = cluster.buildChecksumQuery("inherited");
    List<List<Object>> expected = cluster.getReferenceRows(sql);
    CacheManager manager = CacheManager.alluxio().withDisk("64MB");
    Catalog builtIn =
        cluster.getStorage().newHiveCatalog("built_in").with("fs.cache.enabled", true);
    Catalog migrated = builtIn.withName("migrated").withNearside();

    try (TrinoCluster trino =
        cluster
            .newTrinoBuilder("inherited")
            .addCacheManager(manager)
            .addCatalogs(List.of(builtIn, migrated))
            .start()) {
      assertThat(trino.newSession().withSchema(builtIn, SCHEMA).execute(sql).rows())
          .isEqualTo(expected);
      cluster.instrumentCatalog(trino, migrated).assertColdThenWarm(sql, expected);

      Path directory = trino.getCoordinator().getCacheDirectory(manager);
      assertThat(directory.resolve("nearside/data-0")).isRegularFile();
      assertThat(directory.resolve("LOCAL")).isDirectoryRecursivelyContaining(Files::isRegularFile);
    }
  }
}
