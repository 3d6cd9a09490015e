package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoNode;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/**
 * Tests two workers of unequal weight, and a coordinator of weight 0 that also runs splits. In the
 * catalog {@code equal}, all three nodes have weight 1. One test changes the nodes' ids.
 */
@DisruptiveSqlTest
final class ClusterTest {
  private static final int PARTITION_COUNT = 30;
  private static final int MANY_FILES_COUNT = 90;
  private static final String ROWS =
      "SELECT id, 'note ' || CAST(id AS varchar) AS note, id %% %d AS part FROM %s"
          .formatted(PARTITION_COUNT, generateIds(6_000));
  private static final String PARTITIONING = "partitioned_by = ARRAY['part']";

  private final SharedCluster cluster;
  private final TrinoCluster trino;
  private final InstrumentedCatalog hive;
  private final InstrumentedCatalog iceberg;
  private final InstrumentedCatalog equal;

  ClusterTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    Path rules =
        Files.writeString(
            cluster.resolvePath("weights.json"),
            """
            {"node_weights": [{"node": ".*coordinator", "weight": 0}, {"node": ".*2", "weight": 2}]}
            """);
    List<Catalog> catalogs =
        Stream.of(
                cluster.getStorage().newHiveCatalog("hive"),
                cluster.getStorage().newIcebergCatalog("iceberg"))
            .map(delegate ->
                delegate.withNearside().withDisk("32MB").with("nearside.rules-file", rules))
            .toList();
    Catalog equalCatalog = cluster.getStorage().newNearsideCatalog("equal").withDisk("32MB");
    trino =
        cluster
            .newTrinoBuilder("cluster")
            .addPlugins(Plugin.ICEBERG, Plugin.EXCHANGE)
            .setWorkerCount(2)
            .addCatalogs(catalogs)
            .addCatalogs(List.of(equalCatalog))
            .start();
    hive = cluster.instrumentCatalog(trino, catalogs.getFirst());
    iceberg = cluster.instrumentCatalog(trino, catalogs.getLast());
    equal = cluster.instrumentCatalog(trino, equalCatalog);
  }

  @AfterAll
  void stopTrino() {
    trino.close();
  }

  @Test
  void dataIsCachedOnceAndEachNodeReportsItsShare() throws IOException {
    String checksumSql = createPartitionedTable("one_copy");
    List<List<Object>> expected = cluster.getReferenceRows(checksumSql);

    QueryRun cold = hive.assertCold(checksumSql, expected);
    hive.assertWarm(checksumSql, expected);
    hive.assertWarm(checksumSql, expected).assertServedFromDecodedCache(checksumSql);

    assertThat(cold.getIncrease("preferred_splits") + cold.getIncrease("overflow_splits"))
        .isEqualTo(PARTITION_COUNT);
    assertThat(
            hive.session()
                .execute(
                    """
                    SELECT node_id, weight, round(ring_share, 1), preferred_splits > 0, disk_used_bytes > 0
                    FROM system.cache_nodes ORDER BY weight
                    """)
                .rows())
        .containsExactly(
            List.of(getNodeId(0), 0.0, 0.0, false, false),
            List.of(getNodeId(1), 1.0, 0.3, true, true),
            List.of(getNodeId(2), 2.0, 0.7, true, true));
    assertThat(hive.session().execute("SELECT count(*) FROM system.cache_disks").getOnlyValue())
        .isEqualTo(3L);
  }

  @Test
  void icebergTableIsCachedBeforeAndAfterOptimize() throws IOException {
    iceberg
        .session()
        .execute(
            "CREATE TABLE placed %s AS %s"
                .formatted(
                    cluster
                        .getStorage()
                        .formatIcebergProperties(
                            getTableDirectory("placed"), "partitioning = ARRAY['part']"),
                    ROWS));
    iceberg.session().execute("DELETE FROM placed WHERE id % 7 = 0");
    String checksumSql = "SELECT checksum(note) FROM placed";
    List<List<Object>> expected =
        cluster.getReferenceRows(
            "SELECT checksum(note) FROM (%s) WHERE id %% 7 > 0".formatted(ROWS));
    iceberg.assertColdThenWarm(checksumSql, expected);

    iceberg.session().execute("ALTER TABLE placed EXECUTE optimize");

    iceberg.assertColdThenWarm(checksumSql, expected);
  }

  @Test
  void faultTolerantQueryHitsDataCachedByEarlierQuery() throws IOException {
    String checksumSql = createPartitionedTable("retried");
    hive.assertCold(checksumSql, cluster.getReferenceRows(checksumSql));

    hive.withSession(hive.session().with("retry_policy", "TASK"))
        .assertWarm(checksumSql, cluster.getReferenceRows(checksumSql));
  }

  @Test
  void bucketedSplitsAreAdmittedOnNodeChosenByEngine() throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        "in_buckets",
        "ORC",
        ROWS,
        "bucketed_by = ARRAY['id']",
        "bucket_count = 16");
    String sql = "SELECT checksum(n) FROM (SELECT id, count(*) AS n FROM in_buckets GROUP BY id)";

    List<QueryRun> runs =
        hive.withoutScanCache().assertRowsInEachRun(2, sql, cluster.getReferenceRows(sql));

    assertThat(runs.getFirst().getIncrease("unplaced_splits")).isEqualTo(16);
    assertThat(runs.getLast().getIncrease("hits")).isPositive();
  }

  @Test
  void splitsOfAbsentWorkerAreShedAndItRejoinsWarmExceptForInvalidatedData() throws IOException {
    String checksumSql = createPartitionedTable("churned");
    List<List<Object>> expected = cluster.getReferenceRows(checksumSql);
    InstrumentedCatalog rangeCache = hive.withoutScanCache();
    rangeCache.assertCold(checksumSql, expected);
    String textTableSql = createTextTable("reworded");
    rangeCache.assertColdThenWarm(textTableSql, cluster.getReferenceRows(textTableSql));
    TrinoNode worker = trino.getNodes().getLast();

    trino.killWorker(worker);
    Path newRow = Files.writeString(cluster.resolvePath("new-row"), "A ROW OF REWORDED\n");
    for (HdfsFiles.FileEntry file : cluster.getFiles().listFiles(getTableDirectory("reworded"))) {
      cluster.getFiles().replacePreservingModificationTime(newRow, file.path());
    }
    assertThat(rangeCache.runQuery(textTableSql).rows())
        .as("before the invalidation")
        .isNotEqualTo(cluster.getReferenceRows(textTableSql));
    hive.session().execute("CALL system.cache_invalidate('test', 'reworded')");
    List<QueryRun> runsWithoutWorker = rangeCache.assertRowsInEachRun(2, checksumSql, expected);
    trino.start(List.of(worker));

    for (QueryRun scan : runsWithoutWorker) {
      assertThat(scan.getIncrease("shed_splits"))
          .isBetween(PARTITION_COUNT / 2L, PARTITION_COUNT - 1L);
      assertThat(scan.getIncrease("misses")).isEqualTo(scan.getIncrease("shed_splits"));
      assertThat(scan.getIncrease("disk_used_bytes")).isNotPositive();
    }
    rangeCache.assertWarm(checksumSql, expected);
    rangeCache.assertColdThenWarm(textTableSql, cluster.getReferenceRows(textTableSql));
  }

  /** The coordinator is last, so that it must restore the positions of the replaced workers. */
  @Test
  void replacedNodeFetchesOnlyTheDataOfItsPredecessor() throws IOException {
    createTableWithManyFiles("replaced");
    String sql = cluster.buildChecksumQuery("replaced");
    List<List<Object>> expected = cluster.getReferenceRows(sql);
    double tableBytes = equal.assertCold(sql, expected).traffic().bytesRead();
    String preloadedSql = createPartitionedTable("refilled");
    String preloadSql = "SELECT * FROM TABLE(system.cache_preload('test', 'refilled'))";

    for (TrinoNode node : trino.getNodes().reversed()) {
      replaceNode(node);

      List<Double> fetchedFractions =
          equal.assertRowsInEachRun(2, sql, expected).stream()
              .map(run -> run.traffic().bytesRead() / tableBytes)
              .toList();
      System.out.printf("Fractions fetched after %s joined: %s%n", node.getId(), fetchedFractions);
      assertThat(fetchedFractions.getFirst()).isBetween(0.1, 0.6);
      assertThat(fetchedFractions.getLast()).isLessThan(0.05);

      equal.runQuery(preloadSql);
      equal.assertWarm(preloadedSql, cluster.getReferenceRows(preloadedSql));
    }
  }

  @Test
  void dropPurgesOnlyItsTableOnWorkersAfterCoordinatorRestart() throws IOException {
    String retainedSql = createTextTable("retained");
    String droppedSql = createTextTable("dropped");
    hive.assertCold(retainedSql, cluster.getReferenceRows(retainedSql));
    hive.assertCold(droppedSql, cluster.getReferenceRows(droppedSql));
    assertThat(hive.isTextOnDisk("a row of dropped")).isTrue();

    hive.session().execute("DROP TABLE dropped");
    trino.getCoordinator().kill();
    trino.start(List.of(trino.getCoordinator()));
    trino.waitUntilActive(trino.getNodes());

    hive.assertRowsInEachRun(1, retainedSql, cluster.getReferenceRows(retainedSql));
    Await.waitUntil("the text is purged", () -> !hive.isTextOnDisk("a row of dropped"));
    assertThat(hive.isTextOnDisk("a row of retained")).isTrue();
  }

  @Test
  void preloadRunsOnAssignedWorkersAndFirstQueryIsWarm() throws IOException {
    String checksumSql = createPartitionedTable("preloaded");
    for (String retryPolicy : List.of("NONE", "TASK")) {
      cluster.getFiles().backdateFiles(getTableDirectory("preloaded"));
      QueryResult loaded =
          hive.session()
              .with("retry_policy", retryPolicy)
              .execute("SELECT * FROM TABLE(system.cache_preload('test', 'preloaded'))");

      assertThat(loaded.getColumn("node_id")).containsExactlyInAnyOrder(getNodeId(1), getNodeId(2));
      assertThat(Snapshot.sum(loaded).getTotal("splits")).isEqualTo(PARTITION_COUNT);
      hive.assertWarm(checksumSql, cluster.getReferenceRows(checksumSql))
          .assertServedFromDecodedCache(checksumSql);
    }
    assertThat(
            hive.session()
                .execute(
                    "SELECT node_id FROM system.cache_tables WHERE table_name = 'preloaded' AND column_bytes > 0")
                .getColumn("node_id"))
        .containsExactlyInAnyOrder(getNodeId(1), getNodeId(2));
  }

  @Test
  void smallWarmSplitsAreBundledWithSameResults() throws IOException {
    createTableWithManyFiles("many_files");
    String sql =
        "SELECT part, count(*), checksum(note) FROM many_files WHERE id % 5 > 0 GROUP BY part ORDER BY part";
    int[] splitCounts = new int[2];
    hive.session().execute(sql, progress -> splitCounts[0] = progress.getTotalSplits());

    List<List<Object>> expected = cluster.getReferenceRows(sql);
    for (QueryRun warm : hive.assertRowsInEachRun(3, sql, expected)) {
      assertThat(warm.getIncrease("preferred_splits") + warm.getIncrease("overflow_splits"))
          .isEqualTo(MANY_FILES_COUNT);
      assertThat(warm.traffic()).isEqualTo(HdfsTraffic.NONE);
    }
    // Bundles are formed within a batch of splits, and Hive's batches depend on thread scheduling.
    Await.waitUntil(
        "a run has fewer splits than the cold run",
        () -> {
          QueryResult result =
              hive.session().execute(sql, progress -> splitCounts[1] = progress.getTotalSplits());
          assertThat(result.rows()).isEqualTo(expected);
          return splitCounts[1] < splitCounts[0];
        });
  }

  @Test
  void invalidRulesFileFailsCatalogCreation() throws IOException {
    Path rules =
        Files.writeString(
            cluster.resolvePath("heavy.json"),
            "{\"node_weights\": [{\"node\": \"a\", \"weight\": 99}]}");
    assertThatThrownBy(() ->
            cluster.createCatalog(
                cluster
                    .getStorage()
                    .newNearsideCatalog("heavy")
                    .with("nearside.rules-file", rules)))
        .hasMessageContainingAll("nearside.rules-file", "cannot be 99 at line 1");
  }

  @Test
  void directoryLockedByAnotherServerIsRejected() {
    Path locked = trino.getNodes().getLast().getCacheDirectory(hive.catalog());
    Catalog catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("locked")
            .withDisk("32MB")
            .with("fs.cache.directories", locked);

    assertThatThrownBy(() -> cluster.createCatalog(catalog))
        .hasMessageContainingAll("fs.cache.directories", locked.toString(), "another process");
  }

  private String getNodeId(int nodeIndex) {
    return trino.getNodes().get(nodeIndex).getId();
  }

  /** Restarts {@code node} with a new id, and with an empty disk in the catalog {@code equal}. */
  private void replaceNode(TrinoNode node) throws IOException {
    if (node.equals(trino.getCoordinator())) {
      node.kill();
    } else {
      trino.killWorker(node);
    }
    MoreFiles.deleteRecursively(node.getCacheDirectory(equal.catalog()));
    node.setProperty("node.id", "new-" + node.getId());
    trino.start(List.of(node));
    trino.waitUntilActive(trino.getNodes());
    // This query refreshes the catalog's workers, which a scan does only once per second.
    assertThat(equal.session().execute("SELECT ring_share > 0.3 FROM system.cache_nodes").rows())
        .containsExactly(List.of(true), List.of(true), List.of(true));
  }

  private void createTableWithManyFiles(String table) throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        table,
        "ORC",
        ROWS.replace("% " + PARTITION_COUNT, "% " + MANY_FILES_COUNT),
        PARTITIONING);
  }

  private String createPartitionedTable(String table) throws IOException {
    cluster.createTable(cluster.newWriterSession("NONE"), table, "PARQUET", ROWS, PARTITIONING);
    return cluster.buildChecksumQuery(table);
  }

  /** Creates a table whose files contain its name as plain text, and returns its checksum query. */
  private String createTextTable(String table) throws IOException {
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        table,
        "TEXTFILE",
        "SELECT 'a row of %s' AS word, id AS part FROM %s"
            .formatted(table, generateIds(PARTITION_COUNT)),
        PARTITIONING);
    return cluster.buildChecksumQuery(table);
  }
}
