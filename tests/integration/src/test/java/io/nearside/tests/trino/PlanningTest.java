package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;
import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.Metastore;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.ThriftMetastore;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import io.trino.hive.thrift.metastore.HiveObjectPrivilege;
import io.trino.hive.thrift.metastore.HiveObjectRef;
import io.trino.hive.thrift.metastore.HiveObjectType;
import io.trino.hive.thrift.metastore.Partition;
import io.trino.hive.thrift.metastore.PrincipalType;
import io.trino.hive.thrift.metastore.PrivilegeBag;
import io.trino.hive.thrift.metastore.PrivilegeGrantInfo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the listing cache and the metastore cache on a real Hive Metastore. */
@SqlTest
final class PlanningTest {
  private static final String RULES =
      """
      {"rules": [
        {"table": "sealed_.*", "partition_column": "dt", "sealed_after": "2d"},
        {"table": "stale_.*", "listing_staleness": "1h"},
        {"table": "brief_.*", "listing_staleness": "1s"}
      ]}
      """;
  private static final String OLD_DATE = "2020-01-01";

  private final SharedCluster cluster;
  private final ThriftMetastore metastore;
  private final Catalog withoutEvents;
  private final Session reference;
  private final InstrumentedCatalog eventDriven;
  private final InstrumentedCatalog listingOnly;

  PlanningTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    metastore = cluster.openMetastore();
    Catalog referenceCatalog =
        metastore.newHiveCatalog("thrift").with("hive.allow-register-partition-procedure", true);
    cluster.getTrino().createCatalog(referenceCatalog);
    reference = cluster.getTrino().newSession().withSchema(referenceCatalog, SCHEMA);
    reference.execute("CREATE SCHEMA " + SCHEMA);
    withoutEvents =
        referenceCatalog
            .withNearside()
            .withName("listing_only")
            .with(
                "nearside.rules-file",
                Files.writeString(cluster.resolvePath("listings.json"), RULES));
    listingOnly = cluster.createCatalog(withoutEvents);
    eventDriven = cluster.createCatalog(newCatalogWithEvents("following"));
  }

  @AfterAll
  void stopMetastore() throws IOException {
    cluster.getTrino().dropCatalog(eventDriven.catalog());
    metastore.close();
  }

  @Test
  @ProcessesOnly("Only the metastore process exposes a call counter")
  void repeatedQueryOnASealedTableMakesOneRemoteCall() throws IOException {
    String sql = createPartitionedTable("sealed_repeated");
    eventDriven.assertRowsInEachRun(3, sql, reference.execute(sql).rows());

    long nameNodeCallCount = cluster.getStorage().getHdfs().readNameNodeCallCount();
    long metastoreCallCount = getMetastoreProcess().readCallCount();
    eventDriven.session().execute(sql);
    // A second call can come from the periodic poll of the notification log.
    assertThat(getMetastoreProcess().readCallCount() - metastoreCallCount).isBetween(1L, 2L);
    assertThat(cluster.getStorage().getHdfs().readNameNodeCallCount()).isEqualTo(nameNodeCallCount);

    QueryRun warm = eventDriven.runQuery(sql);
    assertThat(warm.getIncrease("listing_hits")).isEqualTo(3);
    assertThat(warm.getIncrease("metastore_hits")).isPositive();
    assertThat(warm.getIncrease("metastore_misses")).isZero();
  }

  @Test
  void externalPartitionChangesAreVisibleToNextQuery() throws IOException {
    String table = "sealed_outside";
    String sql = createPartitionedTable(table);
    warmCache(eventDriven, sql);

    metastore.runAsExternalClient(client -> {
      Partition added = client.getPartition(SCHEMA, table, List.of(OLD_DATE));
      added.setValues(List.of("2020-02-02"));
      added.getSd().setLocation(copyPartition(table, "/elsewhere/added"));
      client.addPartition(added);
    });
    assertThat(assertUpToDate(eventDriven, sql).getIncrease("listing_misses")).isOne();

    copyPartition(table, getTableDirectory(table) + "/dt=2020-01-02");
    metastore.runAsExternalClient(client ->
        client.alterPartition(
            SCHEMA, table, client.getPartition(SCHEMA, table, List.of("2020-01-02"))));
    QueryRun altered = assertUpToDate(eventDriven, sql);
    assertThat(altered.getIncrease("listing_misses")).isOne();
    assertThat(altered.traffic().filesOpened())
        .as("files opened, which must be only the new file")
        .isOne();

    metastore.runAsExternalClient(client -> {
      Partition moved = client.getPartition(SCHEMA, table, List.of("2020-01-03"));
      moved.getSd().setLocation(copyPartition(table, "/elsewhere/moved"));
      client.alterPartition(SCHEMA, table, moved);
    });
    warmCache(eventDriven, sql);

    Partition[] dropped = new Partition[1];
    metastore.runAsExternalClient(client -> {
      dropped[0] = client.getPartition(SCHEMA, table, List.of(OLD_DATE));
      client.dropPartition(SCHEMA, table, List.of(OLD_DATE), false);
    });
    assertThat(assertUpToDate(eventDriven, sql).traffic().filesOpened()).isZero();
    metastore.runAsExternalClient(client -> client.addPartition(dropped[0]));
    assertThat(assertUpToDate(eventDriven, sql).traffic().filesOpened())
        .as("files opened after the drop advanced the partition's epoch")
        .isOne();
  }

  @Test
  void externalTableChangesAreVisibleToNextQuery() throws IOException {
    String sql = "SELECT * FROM stale_renamed";
    assertThatThrownBy(() -> eventDriven.session().execute(sql))
        .hasMessageContaining("does not exist");
    reference.execute("CREATE TABLE stale_renamed AS SELECT 1 AS a");
    warmCache(eventDriven, sql);
    reference.execute("ALTER TABLE stale_renamed ADD COLUMN b bigint");
    assertUpToDate(eventDriven, sql);
    reference.execute("ALTER TABLE stale_renamed RENAME TO stale_new_name");
    assertThatThrownBy(() -> eventDriven.session().execute(sql))
        .hasMessageContaining("does not exist");
    assertUpToDate(eventDriven, "SELECT * FROM stale_new_name");
    reference.execute("DROP TABLE stale_new_name");
    reference.execute("CREATE TABLE stale_new_name AS SELECT 'two' AS c");
    assertUpToDate(eventDriven, "SELECT * FROM stale_new_name");
  }

  @ParameterizedTest(name = "events {0}")
  @ValueSource(booleans = {false, true})
  void writesThroughCatalogAreVisibleToNextQuery(boolean hasEvents) throws IOException {
    InstrumentedCatalog catalog = hasEvents ? eventDriven : listingOnly;
    String prefix = catalog.catalog().name() + ".";
    Session writer = catalog.session().with(prefix + "non_transactional_optimize_enabled", "true");
    String partitionedTable = "sealed_own_" + hasEvents;
    String unpartitionedTable = "stale_own_" + hasEvents;
    writer.execute(
        "CREATE TABLE %s WITH (partitioned_by = ARRAY['dt']) AS SELECT 1 AS id, '%s' AS dt"
            .formatted(partitionedTable, OLD_DATE));
    writer.execute(
        "CREATE TABLE %s AS SELECT 1 AS id, VARCHAR '' AS dt".formatted(unpartitionedTable));
    String sql =
        "SELECT id, dt, \"$path\" FROM %s UNION ALL SELECT id, dt, \"$path\" FROM %s ORDER BY 1, 2, 3"
            .formatted(partitionedTable, unpartitionedTable);
    assertUpToDate(catalog, sql);
    for (String table : List.of(partitionedTable, unpartitionedTable)) {
      String insert = "INSERT INTO %s VALUES (2, '%s')".formatted(table, OLD_DATE);
      for (String write :
          List.of(
              insert,
              "ALTER TABLE %s EXECUTE optimize".formatted(table),
              "DELETE FROM " + table,
              insert)) {
        writer.execute(write);
        assertUpToDate(catalog, sql);
      }
    }
    writer
        .with(prefix + "insert_existing_partitions_behavior", "OVERWRITE")
        .execute("INSERT INTO %s VALUES (3, '%s')".formatted(partitionedTable, OLD_DATE));
    assertUpToDate(catalog, sql);
    assertThat(assertUpToDate(catalog, sql).getIncrease("listing_hits")).isEqualTo(2);
  }

  @Test
  void externalWriteIsVisibleUnlessRuleCachesListing() throws IOException {
    for (String table : List.of("no_rule", "sealed_mixed", "brief_listing")) {
      String sql = createPartitionedTable(table);
      reference.execute(
          "INSERT INTO %s VALUES (1, CAST(current_date AS varchar)), (2, 'latest')"
              .formatted(table));
      assertUpToDate(listingOnly, sql);
      for (Object day :
          reference
              .execute("SELECT DISTINCT dt FROM %s WHERE id < 10".formatted(table))
              .getColumn("dt")) {
        copyPartition(table, getTableDirectory(table) + "/dt=" + day);
      }
      if (table.startsWith("brief")) {
        sleepUninterruptibly(Duration.ofMillis(1100));
      }
      assertUpToDate(listingOnly, sql);
    }

    String sql = createPartitionedTable("sealed_kept");
    List<List<Object>> sealedRows = assertUpToDate(listingOnly, sql).rows();
    copyPartition("sealed_kept", getTableDirectory("sealed_kept") + "/dt=2020-01-02");
    assertThat(listingOnly.runQuery(sql).rows()).isEqualTo(sealedRows);
    listingOnly
        .session()
        .execute(
            "CALL system.flush_metadata_cache(schema_name => 'test', table_name => 'sealed_kept')");
    assertThat(assertUpToDate(listingOnly, sql).rows()).isNotEqualTo(sealedRows);
  }

  @Test
  void externalCompactionFailsOneQueryAndInvalidatesListing() throws IOException {
    String sql = createPartitionedTable("sealed_compacted");
    String listingSql = "SELECT id FROM sealed_compacted WHERE \"$path\" = ''";
    listingOnly.session().execute(listingSql);
    assertThat(listingOnly.runQuery(listingSql).getIncrease("listing_misses")).isZero();
    String directory = getTableDirectory("sealed_compacted") + "/dt=" + OLD_DATE;
    String original = getOnlyElement(cluster.getFiles().listFiles(directory)).path();
    copyPartition("sealed_compacted", directory);
    cluster.getFiles().delete(original);

    assertThatThrownBy(() -> listingOnly.session().execute(sql)).hasMessageContaining(original);
    // Trino reports a failure to the client before it rolls back the connector's transaction.
    Await.waitUntil(
        "the failed query has invalidated its listings",
        () -> listingOnly.runQuery(listingSql).getIncrease("listing_misses") > 0);
    assertUpToDate(listingOnly, sql);
  }

  @Test
  void listingsAreCachedPerUserWithImpersonation() throws IOException {
    String sql = createPartitionedTable("sealed_private");
    InstrumentedCatalog impersonating =
        cluster.createCatalog(
            withoutEvents.withName("listing_users").with("hive.hdfs.impersonation.enabled", true));
    cluster
        .getFiles()
        .setPermission(getTableDirectory("sealed_private") + "/dt=" + OLD_DATE, "711");

    InstrumentedCatalog owner = impersonating.withUser(Hdfs.SUPERUSER);
    assertUpToDate(owner, sql);
    assertThat(assertUpToDate(owner, sql).getIncrease("listing_hits")).isEqualTo(3);
    assertThatThrownBy(() -> impersonating.withUser("bob").session().execute(sql))
        .hasMessageContaining("Failed to list directory");
  }

  @Test
  void revokedPrivilegeIsDeniedImmediately() throws IOException {
    String sql = createPartitionedTable("sealed_granted");
    InstrumentedCatalog secured =
        cluster.createCatalog(
            newCatalogWithEvents("guarded").with("hive.security", "sql-standard"));
    Session owner = secured.session();
    metastore.runAsExternalClient(client -> {
      var privilege =
          new HiveObjectPrivilege(
              new HiveObjectRef(HiveObjectType.TABLE, SCHEMA, "sealed_granted", List.of(), ""),
              "bob",
              PrincipalType.USER,
              new PrivilegeGrantInfo("SELECT", 0, "alice", PrincipalType.USER, false),
              "SQL");
      client.grantPrivileges(new PrivilegeBag(List.of(privilege)));
      owner.withUser("bob").execute(sql);
      client.revokePrivileges(new PrivilegeBag(List.of(privilege)));
    });
    assertThatThrownBy(() -> owner.withUser("bob").execute(sql))
        .hasMessageContaining("Access Denied");
    cluster.getTrino().dropCatalog(secured.catalog());
  }

  @Test
  @ProcessesOnly("It restarts the metastore")
  void missingNotificationListenerDisablesCacheAndFailsCatalogCreation() throws IOException {
    String sql = createPartitionedTable("sealed_unlogged");
    warmCache(eventDriven, sql);
    Snapshot before = eventDriven.getCacheNodes().read();

    getMetastoreProcess()
        .restart(
            Map.of(
                Metastore.LISTENERS_PROPERTY,
                "io.nearside.tests.fixtures.NoOpNotificationListener"));
    reference.execute(
        "INSERT INTO sealed_unlogged VALUES (1, '%s'), (2, '2020-03-03')".formatted(OLD_DATE));
    assertThat(assertUpToDate(eventDriven, sql).getIncrease("metastore_hits")).isZero();
    assertThat(eventDriven.getCacheNodes().read().getIncrease("metastore_resets", before)).isOne();
    assertThatThrownBy(() -> cluster.createCatalog(newCatalogWithEvents("unlogged")))
        .hasMessageContainingAll("nearside.metastore-events", "DbNotificationListener");

    getMetastoreProcess().restart(Map.of());
    Await.waitUntil(
        "the notification log is polled again",
        () -> assertUpToDate(eventDriven, sql).getIncrease("listing_hits") > 0);
  }

  @Test
  void partitionTagsOverrideTableTags() throws IOException {
    String sql = createPartitionedTable("tagged");
    metastore.runAsExternalClient(client -> {
      var table = client.getTable(SCHEMA, "tagged");
      table.putToParameters("nearside.last", "7d");
      client.alterTable(SCHEMA, "tagged", table);
      Partition partition = client.getPartition(SCHEMA, "tagged", List.of(OLD_DATE));
      partition.putToParameters("nearside.cache", "true");
      client.alterPartition(SCHEMA, "tagged", partition);
    });
    assertThat(eventDriven.assertRowsInEachRun(2, sql, reference.execute(sql).rows()))
        .extracting(run -> run.traffic().filesOpened())
        .containsExactly(3L, 2L);
  }

  @Test
  void newPartitionOfAnAdmittedTableIsPreloaded() throws IOException {
    String sql = createPartitionedTable("sealed_growing");
    createPartitionedTable("never_read");
    InstrumentedCatalog preloading =
        cluster.createCatalog(
            newCatalogWithEvents("preloading")
                .with("nearside.preload-url", cluster.getTrino().getInternalUrl()));
    warmCache(preloading, sql);

    reference.execute("INSERT INTO never_read VALUES (1, '2020-05-05')");
    reference.execute("INSERT INTO sealed_growing VALUES (1, 'it''s a/b: \"new\" 5%')");
    preloading.session().execute("SELECT * FROM sealed_growing WHERE dt = ''");
    Await.waitUntil(
        "the preload has run", () -> preloading.getCacheNodes().read().getTotal("preloads") > 0);

    preloading.assertWarm(sql, reference.execute(sql).rows());
    assertThat(
            preloading
                .session()
                .execute("SELECT DISTINCT table_name FROM system.cache_tables")
                .getColumn("table_name"))
        .containsExactly("sealed_growing");
    cluster.getTrino().dropCatalog(preloading.catalog());
  }

  @Test
  void appliedPlanPreloadsOnlyTheColumnsThatAreRead() throws IOException {
    String row = "SELECT 1 AS used_column, 2 AS unused_column, '2199-01-0%d' AS dt";
    cluster.createTable(
        reference,
        "advised_growing",
        "ORC",
        row.formatted(1) + " UNION ALL " + row.formatted(2),
        "partitioned_by = ARRAY['dt']");
    Catalog catalog =
        newCatalogWithEvents("advising")
            .with("nearside.auto-policy", true)
            .with("nearside.preload-url", cluster.getTrino().getInternalUrl());
    // With identical properties, Trino would reuse the dropped catalog's connector instance.
    Session first = cluster.createCatalog(catalog.without("nearside.auto-policy")).session();
    String sql = "SELECT max(used_column) FROM advised_growing WHERE dt = '2199-01-0%d'";
    IntStream.of(1, 1, 1, 2, 2, 2).forEach(day -> first.execute(sql.formatted(day)));
    first.execute("SELECT * FROM system.cache_advice");
    cluster.getTrino().dropCatalog(catalog);
    InstrumentedCatalog advised = cluster.createCatalog(catalog);
    Await.waitUntil(
        "the plan is applied",
        () -> {
          advised.runQuery(sql.formatted(2));
          return advised.getLastDecisions("advised_growing").contains("advised");
        });

    reference.execute("INSERT INTO advised_growing " + row.formatted(3));
    advised.runQuery(sql.formatted(2));
    Await.waitUntil(
        "the preload has run", () -> advised.getCacheNodes().read().getTotal("preloads") > 0);
    assertThat(advised.getLastDecisions("advised_growing")).contains("advised_preload");
    assertThat(advised.assertWarm(sql.formatted(3), List.of(List.of(1))).getIncrease("column_hits"))
        .isOne();
    assertThat(
            advised
                .runQuery(sql.formatted(3).replace("used_column", "unused_column"))
                .getIncrease("column_hits"))
        .isZero();
    cluster.getTrino().dropCatalog(catalog);
  }

  @Test
  void metastoreEventsWithoutThriftMetastoreAreRejected() {
    for (Catalog other :
        List.of(
            cluster.getStorage().newHiveCatalog("no_log"),
            cluster.getStorage().newIcebergCatalog("no_log"))) {
      assertThatThrownBy(() ->
              cluster.createCatalog(other.withNearside().with("nearside.metastore-events", true)))
          .hasMessageContaining("nearside.metastore-events");
    }
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"nearside", "iceberg"})
  void composeCatalogFileWritesAndCachesTable(String file) throws IOException {
    String name = "filed_" + file;
    InstrumentedCatalog catalog =
        cluster.createCatalog(
            metastore.connect(Catalog.fromFile(file).withName(name).withDisk("32MB")));
    catalog.session().execute("CREATE SCHEMA " + name);
    catalog
        .session()
        .execute("CREATE TABLE %s.numbers AS SELECT * FROM %s".formatted(name, generateIds(5)));
    cluster.getFiles().backdateFiles("/warehouse/%s.db".formatted(name));

    catalog.assertColdThenWarm(
        "SELECT sum(id) FROM %s.numbers".formatted(name), List.of(List.of(10L)));
  }

  private Metastore getMetastoreProcess() {
    return (Metastore) metastore;
  }

  private Catalog newCatalogWithEvents(String name) {
    return withoutEvents.withName(name).with("nearside.metastore-events", true);
  }

  /** Creates three old partitions of one file each, and returns a query that reads all of them. */
  private String createPartitionedTable(String table) throws IOException {
    cluster.createTable(
        reference,
        table,
        "ORC",
        "SELECT id + 10 AS id, format('2020-01-0%d', id % 3 + 1) AS dt FROM " + generateIds(30),
        "partitioned_by = ARRAY['dt']");
    return "SELECT dt, count(*), sum(id) FROM %s GROUP BY dt ORDER BY dt".formatted(table);
  }

  /**
   * Copies the file of the first partition into {@code target}, and returns the URI of {@code
   * target}.
   */
  @CanIgnoreReturnValue
  private String copyPartition(String table, String target) {
    try {
      Path localDirectory = Files.createTempDirectory(cluster.resolvePath(""), "copy");
      Path file =
          cluster
              .getFiles()
              .downloadAll(getTableDirectory(table) + "/dt=" + OLD_DATE, localDirectory)
              .getFirst();
      cluster.getFiles().upload(file, target + "/copy");
      cluster.getFiles().backdateFiles(target + "/copy");
      return cluster.getStorage().getHdfs().getUri(target);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void warmCache(InstrumentedCatalog catalog, String sql) throws IOException {
    catalog.assertRowsInEachRun(2, sql, reference.execute(sql).rows());
  }

  /** Queries Nearside before the reference catalog, so that no delay can hide stale metadata. */
  @CanIgnoreReturnValue
  private QueryRun assertUpToDate(InstrumentedCatalog catalog, String sql) throws IOException {
    QueryRun scan = catalog.runQuery(sql);
    assertThat(scan.rows()).as(sql).isEqualTo(reference.execute(sql).rows());
    return scan;
  }
}
