package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.SCHEMA;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.nearside.tests.common.BitFlips;
import io.nearside.tests.common.HdfsWriter;
import io.nearside.tests.fixtures.CacheManager;
import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.TrinoInstallation;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads through the cache manager plugin with Trino's unmodified connectors. */
@DisruptiveSqlTest
final class CacheManagerTest {
  private static final long MEGABYTE = 1 << 20;
  private static final String ROWS =
      "SELECT id, to_hex(md5(to_big_endian_64(id))) AS word FROM " + generateIds(40_000);

  private final SharedCluster cluster;
  private final TestStorage storage;
  private CacheManager manager;
  private TrinoCluster trino;
  private CatalogPair hive;
  private CatalogPair iceberg;

  CacheManagerTest(SharedCluster cluster) {
    this.cluster = cluster;
    storage = cluster.getStorage();
  }

  @BeforeAll
  void startServer() throws IOException {
    TrinoInstallation.get().assumeReleaseAtLeast(484);
    // The rule keeps the files of the metastore out of the counters.
    Path rules =
        Files.writeString(
            cluster.resolvePath("manager-rules.json"),
            "{\"rules\": [{\"path\": \"local:///\", \"cache\": false}]}");
    manager =
        CacheManager.nearside()
            .withDisk("64MB")
            .with("nearside.memory-size", "96MB")
            .with("nearside.rules-file", rules)
            .with("nearside.single-account-catalogs", "hive_cached,iceberg_cached");
    trino =
        cluster
            .newTrinoBuilder("cache-manager")
            .addPlugins(
                Stream.of(Plugin.ICEBERG, Plugin.DELTA_LAKE, Plugin.HUDI, Plugin.LAKEHOUSE)
                    .filter(TrinoInstallation.get()::hasPlugin)
                    .toArray(Plugin[]::new))
            .addCacheManager(manager)
            .enableDynamicCatalogs()
            .start();
    hive = createCatalogPair(storage.newHiveCatalog("hive"));
    iceberg = createCatalogPair(storage.newIcebergCatalog("iceberg"));
  }

  @AfterAll
  void stopServer() {
    if (trino != null) {
      trino.close();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ORC", "PARQUET", "TEXTFILE"})
  void warmHiveTableFetchesNoData(String format) throws IOException {
    String table = createHiveTable("manager_" + format.toLowerCase(Locale.ROOT), format);

    assertThat(assertColdThenWarm(hive, table).traffic().blocksRead()).isZero();
  }

  @Test
  void warmIcebergTableOpensNoFile() throws IOException {
    QueryRun warm = assertColdThenWarm(iceberg, createTable(iceberg, "manager_iceberg"));

    assertThat(warm.traffic().filesOpened()).isZero();
    assertThat(warm.getIncrease("access_proofs")).isZero();
  }

  @Test
  void footerOfLargeFileIsCached() throws IOException {
    // Trino reads a file under 3MB whole, without a separate read of its footer.
    cluster.createTable(
        "manager_footer",
        "PARQUET",
        "SELECT id, to_hex(sha512(to_big_endian_64(id))) AS word FROM " + generateIds(40_000));

    assertThat(assertColdThenWarm(hive, "manager_footer").getIncrease("footer_hits")).isPositive();
  }

  /** One test covers both, because each needs a restart to empty the memory tier. */
  @Test
  void diskIsWarmAfterKillAndBitFlipsFallBackToStorage() throws IOException {
    String hiveTable = createHiveTable("manager_killed_hive", "PARQUET");
    String icebergTable = createTable(iceberg, "manager_killed_iceberg");
    String corruptTable = createHiveTable("manager_corrupt", "PARQUET");
    assertColdThenWarm(hive, hiveTable);
    assertColdThenWarm(iceberg, icebergTable);
    assertColdThenWarm(hive, corruptTable);

    trino.getCoordinator().kill();
    trino.start(trino.getNodes());

    for (QueryRun warm : List.of(assertWarm(hive, hiveTable), assertWarm(iceberg, icebergTable))) {
      assertThat(warm.traffic().blocksRead()).isZero();
      assertThat(warm.getIncrease("disk_read_bytes")).isPositive();
    }

    Path dataFile = trino.getCoordinator().getCacheDirectory(manager).resolve("nearside/data-0");
    try (RandomAccessFile file = new RandomAccessFile(dataFile.toFile(), "rw")) {
      BitFlips.flipBits(file);
    }

    QueryRun corrupt = assertReferenceRows(hive, corruptTable);
    assertThat(corrupt.getIncrease("corrupt_reads")).isPositive();
    assertThat(corrupt.traffic().blocksRead()).isPositive();
  }

  @Test
  void cachedTablesAreDeniedToUserWhomHdfsDenies() throws IOException {
    String hiveTable = createHiveTable("manager_private_hive", "PARQUET");
    String icebergTable = createTable(iceberg, "manager_private_iceberg");

    assertDeniedWhenCached(
        storage.newHiveCatalog("hive_users"), hiveTable, getTableDirectory(hiveTable));
    assertDeniedWhenCached(
        storage.newIcebergCatalog("iceberg_users"),
        icebergTable,
        getTableDirectory(icebergTable) + "/data");
  }

  @Test
  void fileThatIsBeingAppendedToIsReadToItsEnd() throws IOException {
    cluster.createTable("manager_appended", "TEXTFILE", "SELECT 1 AS id, 'first' AS word");
    String path =
        cluster.getFiles().listFiles(getTableDirectory("manager_appended")).getFirst().path();
    assertColdThenWarm(hive, "manager_appended");

    try (HdfsWriter writer = new HdfsWriter(storage.getHdfs(), path)) {
      // The first flush to a block also updates the length on the NameNode. Later flushes do not.
      writer.flushText("2\u0001second\n");
      writer.flushText("3\u0001third\n");

      assertThat(assertReferenceRows(hive, "manager_appended").getRangeReadCount()).isZero();
    }
  }

  @Test
  void nearsideConnectorSharesMemoryAndDisk() throws IOException {
    Catalog connector =
        storage
            .newNearsideCatalog("connector")
            .with("fs.cache.directories", trino.getCoordinator().getCacheDirectory(manager))
            .with("fs.cache.max-sizes", "64MB");
    trino.createCatalog(connector);
    Snapshot before = trino.getCacheNodes(connector).waitUntilIdle();

    assertColdThenWarm(hive, createHiveTable("manager_shared", "PARQUET"));

    Snapshot after = trino.getCacheNodes(connector).waitUntilIdle();
    assertThat(after.getTotal("memory_max_bytes")).isEqualTo(96 * MEGABYTE);
    assertThat(after.getIncrease("disk_used_bytes", before)).isGreaterThan(MEGABYTE);
    trino.dropCatalog(connector);
  }

  @Test
  void deltaTableIsCachedAndReadsItsNewLogWhenRecreatedInPlace() throws IOException {
    TrinoInstallation.get().assumePlugins(Plugin.DELTA_LAKE);
    // The connector's own cache of table snapshots would also return the previous table.
    CatalogPair delta =
        createCatalogPair(
            newCatalog("delta_lake")
                .with("delta.metadata.cache-ttl", "0s")
                .with("delta.enable-non-concurrent-writes", true));
    String table = createTable(delta, "manager_delta");
    QueryRun original = assertColdThenWarm(delta, table);

    // The reference catalog has no cache, so the manager is not notified, as with another engine.
    delta.reference().execute("DROP TABLE " + table);
    cluster.getFiles().delete(getTableDirectory(table));
    createTable(delta, table, ROWS.replace("md5", "sha1"));

    assertThat(assertColdThenWarm(delta, table).rows()).isNotEqualTo(original.rows());
  }

  @Test
  void hudiTableIsCached() throws IOException {
    TrinoInstallation.get().assumePlugins(Plugin.HUDI);
    String table = createHiveTable("manager_hudi", "PARQUET");
    List<List<Object>> expected = hive.reference().execute(buildQuery(table)).rows();
    convertToHudi(table);

    assertThat(assertColdThenWarm(createCatalogPair(newCatalog("hudi")), table).rows())
        .isEqualTo(expected);
  }

  @Test
  void lakehouseTablesAreCached() throws IOException {
    TrinoInstallation.get().assumePlugins(Plugin.LAKEHOUSE);
    CatalogPair lakehouse = createCatalogPair(newCatalog("lakehouse"));

    assertColdThenWarm(lakehouse, createHiveTable("manager_lakehouse_hive", "ORC"));
    assertColdThenWarm(lakehouse, createTable(iceberg, "manager_lakehouse_iceberg"));
  }

  private Catalog newCatalog(String connector) {
    return storage
        .connect(new Catalog(connector, connector))
        .with("fs.hadoop.enabled", true)
        .with("hive.dfs.replication", 1);
  }

  /** Creates {@code reference}, and a catalog with its properties that uses the cache manager. */
  private CatalogPair createCatalogPair(Catalog reference) {
    trino.createCatalog(reference);
    Session session = trino.newSession().withSchema(reference, SCHEMA);
    return new CatalogPair(
        reference, session, createCachedCatalog(reference.withName(reference.name() + "_cached")));
  }

  private InstrumentedCatalog createCachedCatalog(Catalog catalog) {
    Catalog cached = catalog.with("fs.cache.enabled", true);
    trino.createCatalog(cached);
    return cluster.instrumentCatalog(trino, cached);
  }

  private String createHiveTable(String table, String format) throws IOException {
    cluster.createTable(table, format, ROWS);
    return table;
  }

  private String createTable(CatalogPair catalogs, String table) throws IOException {
    return createTable(catalogs, table, ROWS);
  }

  /** Creates an Iceberg or Delta table. Both connectors have the property {@code location}. */
  private String createTable(CatalogPair catalogs, String table, String select) throws IOException {
    String directory = getTableDirectory(table);
    catalogs
        .reference()
        .execute(
            "CREATE TABLE %s %s AS %s"
                .formatted(table, storage.formatIcebergProperties(directory), select));
    cluster.getFiles().backdateFiles(directory);
    return table;
  }

  /** Trino cannot write Hudi tables, so this adds a timeline with one commit to a Hive table. */
  private void convertToHudi(String table) throws IOException {
    String instant = "20240101000000000";
    Path dataFile = cluster.downloadOnlyFile(table);
    Path metadata = Files.createDirectories(cluster.resolvePath(table + "-metadata"));
    CRC32 checksum = new CRC32();
    checksum.update((SCHEMA + "." + table).getBytes(UTF_8));
    Files.writeString(metadata.resolve(instant + ".commit"), "{}");
    Files.writeString(
        metadata.resolve("hoodie.properties"),
        """
        hoodie.database.name=%s
        hoodie.table.name=%s
        hoodie.table.checksum=%s
        hoodie.table.type=COPY_ON_WRITE
        hoodie.table.version=6
        hoodie.timeline.layout.version=1
        """
            .formatted(SCHEMA, table, checksum.getValue()));

    String directory = getTableDirectory(table);
    cluster.getFiles().delete(directory);
    cluster.getFiles().uploadAll(metadata, directory + "/.hoodie");
    cluster
        .getFiles()
        .upload(
            dataFile, "%s/%s-0_0-0-0_%s.parquet".formatted(directory, UUID.randomUUID(), instant));
    cluster.getFiles().backdateFiles(directory);

    Path file = storage.getLocalRoot().resolve(SCHEMA).resolve(table).resolve(".trinoSchema");
    ObjectMapper json = new ObjectMapper();
    ObjectNode definition = (ObjectNode) json.readTree(file.toFile());
    definition.remove("storageFormat");
    definition
        .putObject("originalStorageFormat")
        .put("serde", "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe")
        .put("inputFormat", "org.apache.hudi.hadoop.HoodieParquetInputFormat")
        .put("outputFormat", "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat");
    json.writeValue(file.toFile(), definition);
  }

  private void assertDeniedWhenCached(Catalog catalog, String table, String dataDirectory)
      throws IOException {
    InstrumentedCatalog cached =
        createCachedCatalog(catalog.with("hive.hdfs.impersonation.enabled", true));
    cluster.getFiles().restrictToOwner(dataDirectory, "alice");
    cached.withUser(Hdfs.SUPERUSER).runQuery(buildQuery(table));

    QueryRun warm = cached.withUser("alice").runQuery(buildQuery(table));

    assertThat(warm.getIncrease("misses")).isZero();
    assertThat(warm.getIncrease("access_proofs")).isPositive();
    assertThatThrownBy(() -> cached.withUser("bob").session().execute(buildQuery(table)))
        .isInstanceOf(QueryException.class)
        .hasStackTraceContaining("Permission denied: user=bob");
  }

  /** Returns the warm run. */
  private static QueryRun assertColdThenWarm(CatalogPair catalogs, String table)
      throws IOException {
    assertThat(assertReferenceRows(catalogs, table).getIncrease("misses")).isPositive();
    return assertWarm(catalogs, table);
  }

  private static QueryRun assertWarm(CatalogPair catalogs, String table) throws IOException {
    QueryRun warm = assertReferenceRows(catalogs, table);
    assertThat(warm.getIncrease("hits")).as("hits of %s", table).isPositive();
    assertThat(warm.getIncrease("misses")).as("misses of %s", table).isZero();
    // Access checks and Delta Lake's log account for the remaining bytes.
    assertThat(warm.traffic().bytesRead()).as("HDFS bytes of %s", table).isLessThan(64 << 10);
    return warm;
  }

  private static QueryRun assertReferenceRows(CatalogPair catalogs, String table)
      throws IOException {
    String sql = buildQuery(table);
    List<List<Object>> expected = catalogs.reference().execute(sql).rows();
    return catalogs.nearside().assertRowsInEachRun(1, sql, expected).getFirst();
  }

  private static String buildQuery(String table) {
    return "SELECT count(*), sum(id), to_hex(checksum(word)) FROM " + table;
  }
}
