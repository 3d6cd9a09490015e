package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.Trino;
import io.nearside.tests.fixtures.TrinoInstallation;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests plugin installation and the supported ways to configure a catalog. */
@SqlTest
final class CatalogSetupTest {
  private final SharedCluster cluster;
  private final Trino trino;
  private final String checksumSql;
  private final List<List<Object>> expected;

  CatalogSetupTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    trino = cluster.getTrino();
    cluster.createTable("parts", "PARQUET", "SELECT * FROM tpch.tiny.part");
    checksumSql = cluster.buildChecksumQuery("parts");
    expected = cluster.getReferenceRows(checksumSql);
  }

  @Test
  void connectorNameIsOnlyRequiredProperty() throws IOException {
    cluster
        .createCatalog(cluster.getStorage().newNearsideCatalog("plain"))
        .assertColdThenWarm(checksumSql, expected);
  }

  @Test
  void catalogPropertiesOfBuiltInCacheWorkUnchanged() throws IOException {
    Catalog builtIn =
        cluster
            .getStorage()
            .newBuiltInCacheCatalog("migrated", "64MB")
            .with("fs.cache.ttl", "2d")
            .with("fs.cache.page-size", "64kB");

    cluster.createCatalog(builtIn.withNearside()).assertColdThenWarm(checksumSql, expected);

    assertThat(trino.getCoordinator().getCacheDirectory(builtIn).resolve("nearside")).isDirectory();
  }

  @Test
  @ProcessesOnly("It depends on the release of the installed Trino")
  void filesOfBuiltInCacheRemain() throws IOException {
    assumeFalse(
        TrinoInstallation.get().supportsCacheManagers(),
        "InheritedSettingsTest covers this release");
    Catalog builtIn = cluster.getStorage().newBuiltInCacheCatalog("replaced", "64MB");
    trino.createCatalog(builtIn);
    trino.newSession().withSchema(builtIn, SCHEMA).execute(checksumSql);
    trino.dropCatalog(builtIn);
    List<Path> oldFiles = new ArrayList<>();
    for (Trino.Node node : trino.getNodes()) {
      // A worker loads a catalog only when it receives its first task for it.
      if (Files.exists(node.getCacheDirectory(builtIn))) {
        try (Stream<Path> paths = Files.walk(node.getCacheDirectory(builtIn))) {
          paths.filter(Files::isRegularFile).forEach(oldFiles::add);
        }
      }
    }

    cluster.createCatalog(builtIn.withNearside()).assertColdThenWarm(checksumSql, expected);

    assertThat(oldFiles).isNotEmpty().allMatch(Files::exists);
  }

  @Test
  void diskCanBeSizedAsPercentageOfVolume() throws IOException {
    Catalog catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("share")
            .withDisk("32MB")
            .without("fs.cache.max-sizes")
            .with("fs.cache.max-disk-usage-percentages", 1);
    Path directory = trino.getCoordinator().getCacheDirectory(catalog);

    cluster.createCatalog(catalog).assertColdThenWarm(checksumSql, expected);

    assertThat(Files.size(directory.resolve("nearside/data-0")))
        .isCloseTo(Files.getFileStore(directory).getTotalSpace() / 100, withinPercentage(5));
  }

  @Test
  void disabledCacheReadsEverythingFromHdfs() throws IOException {
    Catalog disabled =
        cluster
            .getStorage()
            .newNearsideCatalog("disabled")
            .withDisk("32MB")
            .with("fs.cache.enabled", false);
    trino.createCatalog(disabled);
    Session session = trino.newSession().withSchema(disabled, SCHEMA);
    session.execute(checksumSql);

    assertThat(measureTraffic(session)).isEqualTo(measureTraffic(cluster.newReferenceSession()));
    assertThat(trino.getCoordinator().getCacheDirectory(disabled)).doesNotExist();
  }

  @Test
  void recreatedCatalogIsWarm() throws IOException {
    Catalog catalog = cluster.getStorage().newNearsideCatalog("recreated").withDisk("32MB");
    cluster.createCatalog(catalog).assertCold(checksumSql, expected);

    // Trino shuts the old connector down asynchronously, so both instances probably overlap.
    trino.dropCatalog(catalog);
    cluster.createCatalog(catalog).assertWarm(checksumSql, expected);

    trino.dropCatalogAndWait(catalog);
    cluster.createCatalog(catalog).assertWarm(checksumSql, expected);
  }

  @Test
  void directoryOfDroppedCatalogCanBeReopenedWithAnotherSize() throws IOException {
    Catalog catalog = cluster.getStorage().newNearsideCatalog("resized").withDisk("32MB");
    cluster.createCatalog(catalog).assertCold(checksumSql, expected);
    trino.dropCatalogAndWait(catalog);

    InstrumentedCatalog resized = cluster.createCatalog(catalog.withDisk("64MB"));

    assertThat(resized.runQuery(checksumSql).rows()).isEqualTo(expected);
    resized.assertWarm(checksumSql, expected);
  }

  @Test
  void eachPluginRegistersItsConnectorOnce() throws IOException {
    assertThat(
            trino
                .getCoordinator()
                .readLog()
                .lines()
                .filter(line -> line.contains("Registering connector nearside")))
        .map(line -> line.substring(line.lastIndexOf(' ') + 1))
        .containsExactlyInAnyOrder("nearside_hive", "nearside_iceberg");
  }

  @Test
  void viewFsMountOfHdfsIsCached() throws IOException {
    Path site = cluster.resolvePath("viewfs-site.xml");
    Hdfs.writeSiteFile(
        site,
        Map.of(
            "fs.viewfs.mounttable.warehouse.link./mounted",
            cluster.getStorage().getHdfs().getUri("/tables")));
    InstrumentedCatalog nearside =
        cluster.createCatalog(
            cluster.getStorage().newNearsideCatalog("viewfs").with("hive.config.resources", site));
    nearside
        .session()
        .execute(
            "CREATE TABLE mounted (LIKE parts) "
                + TestStorage.formatHivePropertiesForUri(
                    "PARQUET", "viewfs://warehouse/mounted/parts"));
    String mountedSql = checksumSql.replace("FROM parts", "FROM mounted");

    nearside.assertColdThenWarm(mountedSql, expected);
    nearside.assertWarm(mountedSql, expected).assertServedFromDecodedCache(mountedSql);
  }

  @Test
  void catalogsShareEntriesOnlyWithSameNamespace() throws IOException {
    TestStorage storage = cluster.getStorage();
    cluster
        .createCatalog(storage.newNearsideCatalog("first").with("nearside.namespace", "warehouse"))
        .withoutScanCache()
        .assertCold(checksumSql, expected);

    QueryRun shared =
        cluster
            .createCatalog(
                storage.newNearsideCatalog("second").with("nearside.namespace", " Warehouse"))
            .withoutScanCache()
            .runQuery(checksumSql);

    assertThat(shared.rows()).isEqualTo(expected);
    assertThat(shared.getIncrease("misses")).isZero();
    // The catalogs may access storage as different users, so a shared entry needs an access check.
    assertThat(shared.getIncrease("access_proofs")).isPositive();
    cluster
        .createCatalog(storage.newNearsideCatalog("third").with("nearside.namespace", "other"))
        .assertCold(checksumSql, expected);
    cluster
        .createCatalog(storage.newNearsideCatalog("warehouse"))
        .assertCold(checksumSql, expected);
  }

  private HdfsTraffic measureTraffic(Session session) throws IOException {
    Hdfs hdfs = cluster.getStorage().getHdfs();
    HdfsTraffic before = hdfs.readTraffic();
    assertThat(session.execute(checksumSql).rows()).isEqualTo(expected);
    return hdfs.readTraffic().minus(before);
  }
}
