package io.nearside.tests.presto;

import static io.nearside.tests.common.ErrorCodes.assertSameErrorCode;
import static io.nearside.tests.fixtures.PrestoNode.FRAGMENT_CACHING;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.common.HdfsWriter;
import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.PrestoNode;
import io.nearside.tests.fixtures.PrestoSession;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.PrestoTpch;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the PrestoDB connector. The tests are in one class so that the servers start only once. */
final class PrestoTest extends AbstractPrestoTest {
  @ParameterizedTest
  @ValueSource(strings = {"ORC", "PARQUET"})
  void overwrittenFileReturnsNewRowsWithBuiltInCachesEnabled(String format) throws IOException {
    String table = "swapped_" + format.toLowerCase(Locale.ROOT);
    createTable(table, format, selectNumbers(10_000));
    createTable(table + "_next", format, selectNumbers(20_000));
    // Stale cached statistics of the old rows would prune the range of the second query.
    List<String> queries =
        List.of(
            "SELECT min(n) FROM " + table,
            "SELECT count(*) FROM %s WHERE n >= 20000".formatted(table));
    for (Catalog catalog : List.of(builtIn, layered)) {
      assertThat(executeWithFragmentCache(catalog, queries)).containsExactly(10_000L, 0L);
    }
    waitForFragmentHits(layered, queries);

    files.upload(downloadOnlyFile(table + "_next"), getOnlyFilePath(table));
    files.backdateFiles(WAREHOUSE + table);

    assertThat(executeWithFragmentCache(layered, queries)).containsExactly(20_000L, 5_000L);
    assertThat(executeWithFragmentCache(builtIn, queries))
        .as("stale results of the built-in caches")
        .containsExactly(10_000L, 0L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ORC", "PARQUET"})
  void invalidationAppliesToBuiltInCaches(String format) throws IOException {
    String table = "retimed_" + format.toLowerCase(Locale.ROOT);
    // Both files have the same length, so the file status does not change.
    createTable(table, format, "SELECT 1111111 n");
    createTable(table + "_next", format, "SELECT 1222222 n");
    List<String> queries = List.of("SELECT count(*) FROM %s WHERE n > 1200000".formatted(table));
    waitForFragmentHits(layered, queries);
    files.replacePreservingModificationTime(
        downloadOnlyFile(table + "_next"), getOnlyFilePath(table));
    assertThat(executeWithFragmentCache(layered, queries)).containsExactly(0L);

    newSession(layered)
        .execute(
            "CALL system.cache_invalidate(schema_name => 'PRESTO', table_name => '%s')"
                .formatted(table));

    assertThat(executeWithFragmentCache(layered, queries)).containsExactly(1L);
  }

  @Test
  void memoryOnlyTableIsExcludedFromFragmentResultCache() throws IOException {
    createTable("confined", "ORC", selectNumbers(0));
    createTable("unconfined", "ORC", selectNumbers(0));
    List<String> memoryOnlyQueries = List.of("SELECT sum(n) FROM confined");
    executeWithFragmentCache(nearside, memoryOnlyQueries);
    // A fragment of the earlier query would have been stored by the time this one is.
    waitForFragmentHits(nearside, List.of("SELECT sum(n) FROM unconfined"));

    assertThat(isServedFromFragmentCache(nearside, memoryOnlyQueries)).isFalse();
  }

  @Test
  void invalidationAndTagsApplyPerPartition() throws IOException {
    newSession(reference)
        .execute(
            "CREATE TABLE days WITH (format = 'ORC', partitioned_by = ARRAY['day'])"
                + " AS SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) t(n, day)");
    files.backdateFiles(WAREHOUSE + "days");
    metastore.runAsExternalClient(client -> {
      var partition = client.getPartition(SCHEMA, "days", List.of("c"));
      partition.getParameters().put("nearside.cache", "false");
      client.alterPartition(SCHEMA, "days", partition);
    });
    warmCache(nearside, "SELECT sum(n) FROM days");
    String call = "CALL system.cache_invalidate('presto', 'days', '%s')";

    newSession(nearside).execute(call.formatted("DAY=%61"));

    assertThat(List.of("a", "b", "c"))
        .map(day ->
            readsStorage(newSession(nearside), "SELECT sum(n) FROM days WHERE day = '" + day + "'"))
        .containsExactly(true, false, true);
    assertFails(newSession(nearside), call.formatted("day=z"), "has no partition day=z");
    assertFails(
        newSession(nearside), call.formatted("month=1"), "must give a value for each of [day]");
    assertFails(
        newSession(nearside), "CALL system.cache_invalidate('presto', 'nights')", "presto.nights");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TEXTFILE", "RCBINARY", "DWRF"})
  void textRcfileAndDwrfFilesAreCached(String format) throws IOException {
    String table = "format_" + format.toLowerCase(Locale.ROOT);
    createTable(table, format, "SELECT * FROM tpch.tiny.customer");
    String query = "SELECT checksum(c_comment), sum(c_custkey) FROM " + table;
    warmCache(nearside, query);

    assertThat(newSession(nearside).execute(query).rows())
        .isEqualTo(newSession(reference).execute(query).rows());
    assertThat(readsStorage(newSession(nearside), query)).isFalse();
  }

  @Test
  void fileUnderConstructionIsNeitherServedNorAdmitted() throws IOException {
    createTable("appended", "TEXTFILE", "SELECT 1 AS n");
    String query = "SELECT sum(n) FROM appended";
    warmCache(nearside, query);
    assertThat(readsStorage(newSession(nearside), query)).isFalse();

    try (HdfsWriter writer = new HdfsWriter(hdfs, getOnlyFilePath("appended"))) {
      writer.flushText("20\n");
      assertThat(List.of(newSession(reference).execute(query), newSession(nearside).execute(query)))
          .extracting(QueryResult::getOnlyValue)
          .containsExactly(21L, 21L);

      writer.syncLength();
      presto.getCacheNodes(nearside).waitUntilIdle();
      long diskBytes = getDiskBytes("appended");
      warmCache(nearside, query);
      assertThat(getDiskBytes("appended")).isEqualTo(diskBytes);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ORC", "PARQUET", "TEXTFILE"})
  void permissionErrorHasReferenceErrorCode(String format) throws IOException {
    String table = "refused_" + format.toLowerCase(Locale.ROOT);
    createTable(table, format, selectNumbers(0));
    files.restrictToOwner(WAREHOUSE + table, "alice");
    String query = "SELECT sum(n) FROM " + table;
    PrestoSession bob = newSession(secured).withUser("bob");

    assertSameErrorCode(
        () -> newSession(impersonatingReference).withUser("bob").execute(query),
        () -> bob.execute(query));
  }

  @Test
  void bucketedJoinIsCached() throws IOException {
    newSession(reference)
        .execute(
            "CREATE TABLE buckets WITH (format = 'ORC', bucketed_by = ARRAY['n'], bucket_count = 4) AS "
                + selectNumbers(0));
    files.backdateFiles(WAREHOUSE + "buckets");
    String join = "SELECT count(*) FROM buckets JOIN buckets other USING (n)";
    warmCache(nearside, join);

    assertThat(newSession(nearside).with("grouped_execution", true).execute(join).getOnlyValue())
        .isEqualTo(5_000L);
    assertThat(readsStorage(newSession(nearside), join)).isFalse();
  }

  @Test
  void rulesSessionPropertiesAndNodeSelectionEachPreventAdmission() throws IOException {
    createTable("excluded", "ORC", selectNumbers(0));
    createTable("optional", "ORC", selectNumbers(0));
    String query = "SELECT sum(n) FROM optional";
    warmCache(nearside, "SELECT sum(n) FROM excluded");
    newSession(nearside).with("nearside.cache_mode", "Read_Only").execute(query);
    // PrestoDB then marks no split as cacheable.
    newSession(nearside).with("nearside.node_selection_strategy", "NO_PREFERENCE").execute(query);
    presto.getCacheNodes(nearside).waitUntilIdle();

    assertThat(
            newSession(nearside)
                .execute(
                    "SELECT memory_bytes + disk_bytes, array_sort(map_keys(bypassed_bytes)) FROM system.cache_tables"
                        + " WHERE table_name IN ('excluded', 'optional') ORDER BY table_name")
                .rows())
        .map(row -> row.toString().replaceAll("[\\s\"]", ""))
        .containsExactly("[0,[excluded]]", "[0,[other_worker,read_only_session]]");
    warmCache(nearside, query);
    assertThat(readsStorage(newSession(nearside), query)).isFalse();
    assertThat(readsStorage(newSession(nearside).with("nearside.cache_mode", "off"), query))
        .isTrue();
    assertThat(readsStorage(newSession(nearside).with("nearside.cache_enabled", false), query))
        .isTrue();
    assertFails(newSession(nearside).with("nearside.cache_mode", "often"), query, "cache_mode");
  }

  @Test
  void listingIsCachedUntilWriteOrQueryFailure() throws IOException {
    createTable("listed", "ORC", selectNumbers(0));
    String countSql = "SELECT count(*) FROM listed";
    String first = getOnlyFilePath("listed");
    Path copy = downloadOnlyFile("listed");
    warmCache(nearside, countSql);
    long nameNodeCallCount = hdfs.readNameNodeCallCount();
    assertThat(newSession(nearside).execute(countSql).getOnlyValue()).isEqualTo(5_000L);
    assertThat(hdfs.readNameNodeCallCount()).isEqualTo(nameNodeCallCount);

    newSession(nearside).execute("INSERT INTO listed VALUES 1");
    // NO_PREFERENCE prevents admission. Otherwise, on a slow machine, the inserted file would be
    // old
    // enough to be cached, and the query after its deletion would not fail.
    PrestoSession nonAdmitting =
        newSession(nearside).with("nearside.node_selection_strategy", "NO_PREFERENCE");
    assertThat(nonAdmitting.execute(countSql).getOnlyValue()).isEqualTo(5_001L);

    // An external client replaces a file, so the cached listing contains a deleted file.
    String inserted =
        files.listFiles(WAREHOUSE + "listed").stream()
            .map(HdfsFiles.FileEntry::path)
            .filter(path -> !path.equals(first))
            .findFirst()
            .orElseThrow();
    files.delete(inserted);
    files.upload(copy, first + "_copy");
    assertFails(newSession(nearside), countSql, "does not exist");
    Await.waitUntil(
        "the failed query has ended", () -> isSuccessful(newSession(nearside), countSql));
    assertThat(newSession(nearside).execute(countSql).getOnlyValue()).isEqualTo(10_000L);
  }

  @Test
  void droppedTableIsPurged() throws IOException {
    createTable("dropped", "ORC", selectNumbers(0));
    warmCache(nearside, "SELECT sum(n) FROM dropped");
    assertThat(getDiskBytes("dropped")).isPositive();

    newSession(nearside).execute("DROP TABLE dropped");

    Await.waitUntil("the table is purged from the disk", () -> getDiskBytes("dropped") == 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"deleted", "overwritten", "synced", "emptied"})
  void deletedOrOverwrittenRowsArePurgedAndEpochsArePersisted(String change) throws IOException {
    String table = "erased_" + change;
    boolean isPartitioned = !change.equals("emptied");
    newSession(reference)
        .with("reference.compression_codec", "NONE")
        .execute(
            "CREATE TABLE %s WITH (format = 'TEXTFILE'%s) AS SELECT '%s ' || day word, day FROM (VALUES 'a1', 'b2') t(day)"
                .formatted(table, isPartitioned ? ", partitioned_by = ARRAY['day']" : "", table));
    files.backdateFiles(WAREHOUSE + table);
    warmCache(nearside, "SELECT max(word) FROM " + table);
    assertThat(isTextOnDisk(table + " a1")).isTrue();
    long previousEpochBytes = sumEpochFileSizes();

    switch (change) {
      case "deleted" -> newSession(nearside).execute("DELETE FROM erased_deleted WHERE day = 'a1'");
      case "overwritten" ->
          newSession(nearside)
              .with("nearside.insert_existing_partitions_behavior", "OVERWRITE")
              .execute("INSERT INTO erased_overwritten VALUES ('new', 'a1')");
      case "synced" -> {
        files.delete(WAREHOUSE + table + "/day=a1");
        newSession(nearside)
            .execute("CALL system.sync_partition_metadata('presto', 'erased_synced', 'DROP')");
      }
      default -> newSession(nearside).execute("DELETE FROM erased_emptied");
    }

    assertThat(sumEpochFileSizes()).isGreaterThan(previousEpochBytes);
    Await.waitUntil("the row is purged from the disk", () -> !isTextOnDisk(table + " a1"));
    assertThat(isTextOnDisk(table + " b2")).isEqualTo(isPartitioned);
  }

  @Test
  void hdfsPermissionsApplyToEveryCache() throws IOException {
    createTable("secret", "ORC", selectNumbers(0));
    files.restrictToOwner(WAREHOUSE + "secret", "alice");
    PrestoSession alice = newSession(secured).with(FRAGMENT_CACHING, true).withUser("alice");
    // The first query reads only the footer.
    List<String> queries =
        List.of("SELECT count(*) FROM secret WHERE n < 0", "SELECT sum(n) FROM secret");
    queries.forEach(alice::execute);
    CacheNodes nodes = presto.getCacheNodes(secured, "alice");
    CacheNodes.Snapshot before = nodes.waitUntilIdle();
    queries.forEach(alice::execute);
    assertThat(nodes.read().getIncrease("remote_read_bytes", before)).isZero();

    queries.forEach(query -> assertFails(alice.withUser("bob"), query, "Permission denied"));
    files.restrictToOwner(WAREHOUSE + "secret", "bob");
    queries.forEach(query -> assertFails(alice, query, "Permission denied"));
    assertFails(alice, "CALL system.cache_invalidate('presto', 'secret')", "Access Denied");
    assertFails(alice.withUser("carol"), "SELECT * FROM system.cache_tables", "Access Denied");
  }

  @ParameterizedTest
  @CsvSource({"s3_plain, true", "s3_kms, false"})
  void s3ObjectIsWrittenToDiskUnlessCatalogUsesKms(String name, boolean isOnDisk)
      throws IOException {
    Catalog catalog = newS3Catalog(name);
    s3.upload(Files.writeString(directory.resolve("object"), "secret\n"), "/" + name + "/object");
    newSession(catalog).execute("CREATE SCHEMA " + SCHEMA);
    // PrestoDB's file metastore creates tables only in local directories, but reads any location.
    Path local = Files.createDirectories(directory.resolve("placeholder"));
    newSession(catalog)
        .execute(
            "CREATE TABLE words (word varchar) "
                + TestStorage.formatHivePropertiesForUri("TEXTFILE", "file:" + local));
    Path definition = directory.resolve("metastore-%s/presto/words/.prestoSchema".formatted(name));
    Files.writeString(
        definition, Files.readString(definition).replace("file:" + local, s3.getUri("/" + name)));
    Files.deleteIfExists(definition.resolveSibling("..prestoSchema.crc"));
    S3.waitForMinFileAge();
    warmCache(catalog, "SELECT word FROM words");

    assertThat(newSession(catalog).execute("SELECT word FROM words").getOnlyValue())
        .isEqualTo("secret");

    CacheNodes.Snapshot cache = presto.getCacheNodes(catalog).waitUntilIdle();
    assertThat(cache.getTotal("hits")).isPositive();
    assertThat(cache.getTotal("disk_used_bytes") > 0).isEqualTo(isOnDisk);
  }

  @Test
  void builtInCacheQuotaIsEnforced() throws IOException {
    newSession(reference)
        .execute(
            "CREATE TABLE limited WITH (format = 'ORC', partitioned_by = ARRAY['part'])"
                + " AS SELECT o_comment, o_clerk, o_orderkey % 12 part FROM tpch.tiny.orders");
    files.backdateFiles(WAREHOUSE + "limited");
    assertThat(files.getTotalSizeBytes(WAREHOUSE + "limited")).isGreaterThan(200 << 10);
    PrestoSession alice = newSession(secured).withUser("alice");

    alice.execute("SELECT max(o_comment), max(o_clerk) FROM limited");

    String usageSql =
        "SELECT memory_bytes BETWEEN 1 AND quota_bytes, quota_bytes FROM system.cache_tables WHERE table_name = 'limited'";
    Await.waitUntil(
        "the table is within its quota",
        () -> alice.execute(usageSql).rows().equals(List.of(List.of(true, 100L << 10))));
  }

  @Test
  void alluxioPropertiesConfigureDiskTier() {
    assertThat(
            newSession(layered)
                .execute("SELECT directory, max_bytes FROM system.cache_disks")
                .rows())
        .containsExactly(
            List.of(directory.resolve("coordinator/cache-layered").toString(), 128L << 20));
  }

  @Test
  void scansAreRecordedInAccessHistory() throws IOException {
    createTable("recorded", "ORC", selectNumbers(0));
    newSession(nearside).execute("SELECT sum(n) FROM recorded");
    File history = directory.resolve("coordinator/var/nearside/history/nearside").toFile();

    Await.waitUntil(
        "the history has a file", () -> history.isDirectory() && history.list().length > 0);
  }

  @Test
  void tpchMatchesReferenceAndStaysWarmAfterKill() throws IOException {
    for (String table : DataSet.ALL_TABLES) {
      String format = table.matches("orders|part|nation|customer") ? "PARQUET" : "ORC";
      PrestoTpch.loadTable(newSession(reference), new BigDecimal("0.01"), table, format);
      files.backdateFiles(WAREHOUSE + table);
    }
    List<List<List<Object>>> expected = executeTpchQueries(reference);
    assertThat(expected).noneMatch(List::isEmpty);
    assertThat(executeTpchQueries(nearside)).isEqualTo(expected);
    CacheNodes.Snapshot afterColdRun = presto.getCacheNodes(nearside).waitUntilIdle();
    HdfsTraffic before = hdfs.readTraffic();
    assertThat(executeTpchQueries(nearside)).isEqualTo(expected);
    assertThat(presto.getCacheNodes(nearside).read().getIncrease("footer_hits", afterColdRun))
        .isPositive();
    presto.close();
    presto.launch();
    presto.waitUntilReady(nearside);
    presto.getCacheNodes(nearside).waitUntilIdle();
    assertThat(executeTpchQueries(nearside)).isEqualTo(expected);

    assertThat(hdfs.readTraffic().minus(before)).isEqualTo(HdfsTraffic.NONE);
  }

  /** A second coordinator, with a system access control and a worker, on the same metastore. */
  @Nested
  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  final class SecuredCluster {
    private PrestoNode coordinator;
    private PrestoNode worker;
    private PrestoSession session;

    @BeforeAll
    void startServers() throws IOException {
      Path clusterDirectory = Files.createDirectories(directory.resolve("secured"));
      Catalog weighted =
          nearside.with(
              "nearside.rules-file",
              Files.writeString(
                  clusterDirectory.resolve("rules.json"),
                  "{\"node_weights\": [{\"node\": \"coordinator\", \"weight\": 0}]}"));
      coordinator =
          PrestoNode.createCoordinator(
              clusterDirectory.resolve("coordinator"),
              JitMode.QUICK_START,
              List.of(weighted, layered));
      Files.writeString(
          clusterDirectory.resolve("coordinator/etc/access-control.properties"),
          "access-control.name=allow-all");
      worker = coordinator.createWorker("worker", List.of(weighted, layered));
      coordinator.launch();
      worker.launch();
      coordinator.waitUntilStarted();
      worker.waitUntilStarted();
      session = coordinator.newSession().withSchema(nearside, SCHEMA);

      createTable("spread_source", "ORC", "SELECT 1 n");
      String hasAssignedSplits =
          "SELECT sum(preferred_splits) > 0 FROM system.cache_nodes WHERE node_id = 'worker'";
      Await.waitUntil(
          "the worker is on the ring",
          () ->
              isSuccessful(session, "SELECT sum(n) FROM spread_source")
                  && isSuccessful(session, hasAssignedSplits)
                  && Boolean.TRUE.equals(session.execute(hasAssignedSplits).getOnlyValue()));
    }

    @AfterAll
    void stopServers() {
      try (PrestoNode _ = coordinator;
          PrestoNode _ = worker) {
        // A node is null if startup failed before it was created.
      }
    }

    @Test
    void systemAccessControlRestrictsCacheTablesToConfiguredUsers() {
      String select = "SELECT table_name FROM nearside.system.cache_tables";
      PrestoSession withoutAccessControl = newSession(nearside).withUser("alice");
      withoutAccessControl.execute("CREATE VIEW cached_tables AS " + select);
      withoutAccessControl.execute(select);

      PrestoSession alice = session.withUser("alice");
      assertFails(alice, select, "nearside.cache-tables-users");
      assertFails(
          alice.withUser("bob"), "SELECT * FROM cached_tables", "nearside.cache-tables-users");
      assertFails(
          session.withSchema(layered, SCHEMA),
          "SELECT * FROM system.cache_tables",
          "nearside.cache-tables-users");
      assertThat(alice.execute("SELECT node_id FROM system.cache_nodes").rows()).hasSize(2);
      assertThat(isSuccessful(alice.withUser("operator"), select)).isTrue();
    }

    @Test
    void splitsAreAssignedByNodeWeight() throws IOException {
      Path file = downloadOnlyFile("spread_source");
      for (int copy = 0; copy < 16; copy++) {
        files.upload(file, "/presto-spread/" + copy);
      }
      files.backdateFiles("/presto-spread");
      newSession(reference)
          .execute(
              "CREATE TABLE spread (n integer) "
                  + storage.formatHiveProperties("ORC", "/presto-spread"));

      String query = "SELECT sum(n) FROM spread";
      session.execute(query);
      coordinator.getCacheNodes(nearside).waitUntilIdle();

      assertThat(readsStorage(session, query)).isFalse();
      assertThat(
              session
                  .execute("SELECT node_id FROM system.cache_tables WHERE table_name = 'spread'")
                  .rows())
          .containsExactly(List.of("worker"));
    }
  }
}
