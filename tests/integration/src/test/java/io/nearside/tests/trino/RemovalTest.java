package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Sets;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Tests that expired, dropped and overwritten data is purged from disk without being read. */
@SqlTest
final class RemovalTest {
  private final SharedCluster cluster;

  RemovalTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void expiredDataIsPurgedAndFetchedAgain() throws IOException {
    InstrumentedCatalog nearside =
        cluster.createCatalog(newCatalog("brief").with("fs.cache.ttl", "5s"));
    String select = createTextTable("expiring");
    Await.waitUntil(
        "the text is on disk",
        () ->
            nearside.runQuery(select).rows().size() == 1
                && nearside.isTextOnDisk(getRowText("expiring")));

    Await.waitUntil("the text is purged", () -> !nearside.isTextOnDisk(getRowText("expiring")));

    nearside.assertCold(select, List.of(List.of(getRowText("expiring"))));
  }

  @Test
  @ProcessesOnly("A worker receives a drop only with its next split")
  void tableRecreatedOverSameFilesStartsCold() throws IOException {
    InstrumentedCatalog nearside = cluster.createCatalog(newCatalog("dropping"));
    String select = createTextTable("redeclared");
    List<List<Object>> expected = cluster.getReferenceRows(select);
    nearside.assertColdThenWarm(select, expected);

    nearside.session().execute("DROP TABLE redeclared");
    Await.waitUntil("the text is purged", () -> !nearside.isTextOnDisk(getRowText("redeclared")));

    nearside
        .session()
        .execute(
            "CREATE TABLE redeclared (word varchar) "
                + cluster
                    .getStorage()
                    .formatHiveProperties("TEXTFILE", getTableDirectory("redeclared")));
    nearside.assertColdThenWarm(select, expected);
  }

  @Test
  @ProcessesOnly("A worker receives a drop only with its next split")
  void deletedOrOverwrittenRowsArePurgedAndEpochsArePersisted() throws IOException {
    Path stateDirectory = cluster.resolvePath("erasing-state");
    InstrumentedCatalog nearside =
        cluster.createCatalog(
            newCatalog("erasing")
                .with("nearside.state-directory", stateDirectory)
                .with("hive.allow-register-partition-procedure", true));
    Session session =
        nearside.session().with("erasing.insert_existing_partitions_behavior", "OVERWRITE");
    Session writer = cluster.newWriterSession("NONE");
    writer.execute(
        "CREATE TABLE erased_parts WITH (format = 'TEXTFILE', partitioned_by = ARRAY['part'])"
            + " AS SELECT 'row of ' || part AS word, part"
            + " FROM UNNEST(ARRAY['deleted', 'overwritten', 'unregistered', 'retained']) t(part)");
    writer.execute(
        "CREATE TABLE erased_whole WITH (format = 'TEXTFILE') AS SELECT 'row of emptied' AS word");
    Map<String, String> statementsByRow =
        ImmutableMap.of(
            "row of deleted",
            "DELETE FROM erased_parts WHERE part = 'deleted'",
            "row of overwritten",
            "INSERT INTO erased_parts VALUES ('new', 'overwritten')",
            "row of unregistered",
            "CALL system.unregister_partition('test', 'erased_parts', ARRAY['part'], ARRAY['unregistered'])",
            "row of emptied",
            "DELETE FROM erased_whole");
    for (String row : Sets.union(statementsByRow.keySet(), Set.of("row of retained"))) {
      Await.waitUntil(
          row + " is on disk",
          () -> {
            nearside.runQuery(
                "SELECT word FROM erased_parts UNION ALL SELECT word FROM erased_whole");
            return nearside.isTextOnDisk(row);
          });
    }
    Path epochsFile = findEpochsFile(stateDirectory);

    for (Map.Entry<String, String> statement : statementsByRow.entrySet()) {
      long previousSize = Files.size(epochsFile);
      session.execute(statement.getValue());
      assertThat(Files.size(epochsFile)).as(statement.getValue()).isGreaterThan(previousSize);
    }

    for (String row : statementsByRow.keySet()) {
      Await.waitUntil(row + " is purged", () -> !nearside.isTextOnDisk(row));
    }
    assertThat(nearside.isTextOnDisk("row of retained")).isTrue();
  }

  @Test
  @ProcessesOnly("It deletes the coordinator's directories")
  void deletedStateAndCacheDirectoriesAreRecreated() throws IOException {
    Path stateDirectory = cluster.resolvePath("recreating-state");
    InstrumentedCatalog nearside =
        cluster.createCatalog(
            newCatalog("recreating").with("nearside.state-directory", stateDirectory));
    String select = createTextTable("recreated");
    nearside.session().execute("CALL system.cache_invalidate('test', 'recreated')");
    Path epochsFile = findEpochsFile(stateDirectory);
    byte[] expectedEpochs = Files.readAllBytes(epochsFile);
    long otherCatalogErrors = cluster.getNearside().getCacheNodes().read().getTotal("disk_errors");

    // A rename is atomic, so it cannot race with the recreation.
    Files.move(stateDirectory, cluster.resolvePath("removed-state"));
    Files.move(
        cluster.getTrino().getCoordinator().getCacheDirectory(nearside.catalog()),
        cluster.resolvePath("removed-cache"));

    Await.waitUntil("the epochs file is recreated", () -> Files.exists(epochsFile));
    assertThat(epochsFile).hasBinaryContent(expectedEpochs);
    String isRecoveredSql = "SELECT state = 'healthy' AND outages = 1 FROM system.cache_disks";
    Await.waitUntil(
        "the disk is back in service",
        () -> nearside.session().execute(isRecoveredSql).getOnlyValue().equals(true));
    nearside.assertColdThenWarm(select, cluster.getReferenceRows(select));
    assertThat(nearside.isTextOnDisk(getRowText("recreated"))).isTrue();
    assertThat(nearside.getCacheNodes().read().getTotal("disk_errors")).isPositive();
    assertThat(cluster.getNearside().getCacheNodes().read().getTotal("disk_errors"))
        .isEqualTo(otherCatalogErrors);
  }

  private Catalog newCatalog(String name) {
    return cluster.getStorage().newNearsideCatalog(name).withDisk("32MB");
  }

  private static Path findEpochsFile(Path stateDirectory) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(stateDirectory, "epochs-*")) {
      return getOnlyElement(files);
    }
  }

  /** Creates a text table with one row, and returns the query that reads it. */
  private String createTextTable(String table) throws IOException {
    cluster.createTable(table, "TEXTFILE", "SELECT '%s' AS word".formatted(getRowText(table)));
    return "SELECT word FROM " + table;
  }

  private static String getRowText(String table) {
    return "the only row of " + table;
  }
}
