package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests that every operation except reading files is delegated to the wrapped connector. */
@SqlTest
final class UnchangedBehaviourTest {
  private static final String NATIONS =
      "SELECT n_name AS name, n_regionkey AS region FROM tpch.tiny.nation";

  private final SharedCluster cluster;

  UnchangedBehaviourTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void writesAndProceduresHaveTheSameEffects() throws IOException {
    Catalog referenceCatalog =
        withDedicatedWarehouse(cluster.getStorage().newHiveCatalog("reference_writes"));
    Catalog nearsideCatalog =
        withDedicatedWarehouse(cluster.getStorage().newNearsideCatalog("nearside_writes"));
    cluster.getTrino().createCatalog(referenceCatalog);
    InstrumentedCatalog nearside = cluster.createCatalog(nearsideCatalog);
    Session referenceWriter = createSchemaAndSession(referenceCatalog);
    Session nearsideWriter = createSchemaAndSession(nearsideCatalog);

    for (String statement :
        List.of(
            "CREATE TABLE t WITH (partitioned_by = ARRAY['region']) AS " + NATIONS,
            "INSERT INTO t VALUES ('ATLANTIS', 1), ('LEMURIA', 7)",
            "DELETE FROM t WHERE region = 2",
            "ALTER TABLE t EXECUTE optimize",
            "CALL system.create_empty_partition('test', 't', ARRAY['region'], ARRAY['9'])",
            "CALL system.unregister_partition('test', 't', ARRAY['region'], ARRAY['3'])",
            "ALTER TABLE t ADD COLUMN note varchar",
            "ANALYZE t")) {
      referenceWriter.execute(statement);
      nearsideWriter.execute(statement);

      for (String query :
          List.of("SELECT * FROM t ORDER BY name", "SELECT * FROM \"t$partitions\" ORDER BY 1")) {
        assertThat(nearsideWriter.execute(query).rows())
            .as("%s, after %s", query, statement)
            .isEqualTo(referenceWriter.execute(query).rows());
      }
      // Caches the table, so that the next statement runs with a warm cache.
      cluster.getFiles().backdateFiles(getWarehouseDirectory(nearsideCatalog));
      nearsideWriter.execute("SELECT * FROM t");
      nearside.getCacheNodes().waitUntilIdle();
    }

    assertThat(nearside.getCacheNodes().read().getTotal("hits")).isPositive();
    assertThat(nearsideWriter.execute("SHOW STATS FOR t").rows())
        .isEqualTo(referenceWriter.execute("SHOW STATS FOR t").rows());
  }

  @Test
  void bucketedJoinNeedsNoExchange() throws IOException {
    String tableProperties = "bucketed_by = ARRAY['id'], bucket_count = 4";
    cluster.createOrcTable(
        "bucketed_customers",
        tableProperties,
        "SELECT c_custkey id, c_name FROM tpch.tiny.customer");
    cluster.createOrcTable(
        "bucketed_orders",
        tableProperties,
        "SELECT o_custkey id, o_totalprice FROM tpch.tiny.orders");
    String join =
        "SELECT count(*), max(c_name), sum(o_totalprice)"
            + " FROM bucketed_orders JOIN bucketed_customers USING (id)";
    InstrumentedCatalog nearside = cluster.getNearside();
    Session bucketed = withPartitionedJoins(nearside.session());
    Session unbucketed = bucketed.with("nearside.bucket_execution_enabled", "false");

    assertThat(countStages(bucketed, join))
        .isEqualTo(countStages(withPartitionedJoins(cluster.newReferenceSession()), join))
        .isLessThan(countStages(unbucketed, join));
    nearside.withSession(bucketed).assertColdThenWarm(join, cluster.getReferenceRows(join));
  }

  @Test
  void dynamicFilterSkipsPartitions() throws IOException {
    cluster.createOrcTable(
        "customers_by_nation",
        "partitioned_by = ARRAY['nation']",
        "SELECT c_comment, c_nationkey % 8 AS nation FROM tpch.tiny.customer");
    String join =
        "SELECT count(*), max(c_comment) FROM customers_by_nation"
            + " JOIN tpch.tiny.nation ON nation = n_nationkey WHERE n_name LIKE 'ARGENTIN%A'";
    InstrumentedCatalog nearside = cluster.getNearside();
    Session withDynamicFilterWait =
        nearside
            .session()
            .with("join_reordering_strategy", "NONE")
            .with("join_distribution_type", "BROADCAST")
            .with("nearside.dynamic_filtering_wait_timeout", "2m");
    long tableBytes =
        cluster.getFiles().getTotalSizeBytes(getTableDirectory("customers_by_nation"));

    QueryRun filtered =
        nearside
            .withSession(withDynamicFilterWait)
            .assertCold(join, cluster.getReferenceRows(join));
    QueryRun unfiltered =
        nearside
            .withSession(withDynamicFilterWait.with("enable_dynamic_filtering", "false"))
            .runQuery(join);

    assertThat(filtered.traffic().bytesRead()).isLessThan(tableBytes / 4);
    assertThat(unfiltered.traffic().bytesRead()).isGreaterThan(tableBytes / 2);
  }

  // Managed tables must be located inside the directory of the file metastore.
  private Catalog withDedicatedWarehouse(Catalog catalog) {
    return catalog
        .with(
            "hive.metastore.catalog.dir",
            cluster.getStorage().getHdfs().getUri(getWarehouseDirectory(catalog)))
        .with("hive.allow-register-partition-procedure", true);
  }

  private static String getWarehouseDirectory(Catalog catalog) {
    return "/warehouses/" + catalog.name();
  }

  private Session createSchemaAndSession(Catalog catalog) {
    Session session =
        cluster
            .getTrino()
            .newSession()
            .withSchema(catalog, SCHEMA)
            .with(catalog.name() + ".non_transactional_optimize_enabled", "true");
    session.execute("CREATE SCHEMA " + SCHEMA);
    return session;
  }

  private static Session withPartitionedJoins(Session session) {
    return session.with("join_distribution_type", "PARTITIONED");
  }

  private static long countStages(Session session, String sql) {
    String plan = session.execute("EXPLAIN (TYPE DISTRIBUTED) " + sql).getOnlyValue().toString();
    return plan.lines().filter(line -> line.startsWith("Fragment ")).count();
  }
}
