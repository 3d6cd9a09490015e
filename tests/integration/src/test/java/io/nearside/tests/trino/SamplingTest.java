package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.Session;
import io.trino.jdbc.StageStats;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/**
 * {@code TABLESAMPLE SYSTEM} selects whole splits, so the splits of a sampled scan must not be
 * bundled.
 */
@SqlTest
final class SamplingTest {
  private static final int FILE_COUNT = 64;
  private static final String ROWS = "SELECT id, id AS part FROM " + generateIds(FILE_COUNT);

  /** Selects every split in practice. The planner would remove a sample of exactly 100 percent. */
  private static final String SAMPLE = " TABLESAMPLE SYSTEM (99.99999999999)";

  private final SharedCluster cluster;

  SamplingTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void sampledHiveScanHasReferenceSplitCount() throws IOException {
    cluster.createTable("sampled_source", "ORC", "SELECT BIGINT '1' AS id");
    var file = cluster.downloadOnlyFile("sampled_source");
    for (int index = 0; index < FILE_COUNT; index++) {
      cluster.getFiles().upload(file, getTableDirectory("sampled_hive") + "/" + index);
    }
    cluster.getFiles().backdateFiles(getTableDirectory("sampled_hive"));
    cluster
        .newReferenceSession()
        .execute(
            "CREATE TABLE sampled_hive (id bigint) "
                + cluster
                    .getStorage()
                    .formatHiveProperties("ORC", getTableDirectory("sampled_hive")));

    assertSampledScansHaveReferenceSplitCount(cluster.getCatalogPair(), "sampled_hive");
  }

  @Test
  void sampledIcebergScanHasReferenceSplitCount() {
    CatalogPair catalogs =
        cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("sampling"));
    String tableProperties =
        cluster
            .getStorage()
            .formatIcebergProperties(
                getTableDirectory("sampled_iceberg"), "partitioning = ARRAY['part']");
    catalogs
        .reference()
        .execute("CREATE TABLE sampled_iceberg %s AS %s".formatted(tableProperties, ROWS));

    assertSampledScansHaveReferenceSplitCount(catalogs, "sampled_iceberg");
  }

  private static void assertSampledScansHaveReferenceSplitCount(
      CatalogPair catalogs, String table) {
    Session nearside = catalogs.nearside().session();
    String unsampled = "SELECT sum(id) FROM " + table;
    String sampled = unsampled + SAMPLE;
    String filtered =
        "SELECT sum(id) FROM (SELECT id FROM %s WHERE id %% 2 = 1)%s".formatted(table, SAMPLE);
    String mixed = sampled + " UNION ALL " + unsampled;
    Await.waitUntil(
        "the unsampled scan is bundled",
        () -> countSplits(nearside, unsampled) < countSplits(catalogs.reference(), unsampled));

    assertThat(countSplits(nearside, sampled))
        .isEqualTo(countSplits(catalogs.reference(), sampled));
    // Trino does not call applySample for the next two queries.
    assertThat(countSplits(nearside, filtered))
        .isEqualTo(countSplits(catalogs.reference(), filtered));
    assertThat(countSplits(nearside.with("allow_pushdown_into_connectors", "false"), sampled))
        .isEqualTo(
            countSplits(
                catalogs.reference().with("allow_pushdown_into_connectors", "false"), sampled));
    Await.waitUntil(
        "the unsampled scan is bundled in a query that also has a sampled scan",
        () -> countSplits(nearside, mixed) < countSplits(catalogs.reference(), mixed));
  }

  /** Returns the number of splits in the scan stages, which have no sub-stages. */
  private static int countSplits(Session session, String sql) {
    AtomicInteger splitCount = new AtomicInteger();
    session.execute(
        sql,
        progress ->
            progress.getRootStage().ifPresent(root -> splitCount.set(countLeafSplits(root))));
    return splitCount.get();
  }

  private static int countLeafSplits(StageStats stage) {
    return stage.getSubStages().isEmpty()
        ? stage.getTotalSplits()
        : stage.getSubStages().stream().mapToInt(SamplingTest::countLeafSplits).sum();
  }
}
