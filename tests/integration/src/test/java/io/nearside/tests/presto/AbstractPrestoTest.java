package io.nearside.tests.presto;

import static com.google.common.collect.Iterables.getOnlyElement;
import static io.nearside.tests.common.TestSettings.IS_STRESS;
import static io.nearside.tests.fixtures.PrestoNode.FRAGMENT_CACHING;
import static io.nearside.tests.fixtures.tpch.PrestoTpch.withAlluxio;
import static io.nearside.tests.fixtures.tpch.PrestoTpch.withMetadataCaches;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Await;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.Metastore;
import io.nearside.tests.fixtures.Prerequisite;
import io.nearside.tests.fixtures.PrestoNode;
import io.nearside.tests.fixtures.PrestoSession;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.tpch.TpchQueries;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Starts PrestoDB with the built jar, a metastore, HDFS and S3, and has helpers that use them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class AbstractPrestoTest {
  static final String SCHEMA = "presto";
  static final String WAREHOUSE = "/warehouse/presto.db/";
  private static final String RULES =
      """
      {"rules": [{"table": "excluded", "cache": false}, {"table": "listed", "listing_staleness": "1h"},
                 {"table": "confined", "memory_only": true}]}
      """;
  private static final String GRANTS =
      """
      {"tables": [{"user": "alice|bob", "privileges": ["SELECT"]},
                  {"user": "carol", "privileges": []}]}
      """;

  final Path directory = Path.of(System.getProperty("nearside.servers"), "presto");
  TestStorage storage;
  Hdfs hdfs;
  HdfsFiles files;
  Metastore metastore;
  PrestoNode presto;
  S3 s3;

  Catalog reference;

  /** The Nearside connector with a disk tier and a rules file. */
  Catalog nearside;

  /** The unmodified connector with all of PrestoDB's built-in caches. */
  Catalog builtIn;

  /** The Nearside connector with the properties of {@link #builtIn}. */
  Catalog layered;

  /** Nearside with impersonation, access control, a quota and PrestoDB's metadata caches. */
  Catalog secured;

  /** The unmodified connector with impersonation. */
  Catalog impersonatingReference;

  @BeforeAll
  void startServers() throws IOException {
    Prerequisite.PRESTO.checkInstalled();
    Prerequisite.SEAWEEDFS.checkInstalled();
    storage =
        TestStorage.start(directory.resolve("storage"), JitMode.QUICK_START, Hdfs.Route.DIRECT);
    hdfs = storage.getHdfs();
    files = hdfs.getFiles();
    Path rules = Files.writeString(directory.resolve("rules.json"), RULES);
    metastore =
        Metastore.start(
            directory.resolve("metastore"), JitMode.QUICK_START, hdfs, Hdfs.Route.DIRECT);
    reference = metastore.newPrestoHiveCatalog("reference");
    nearside =
        reference
            .withName("nearside")
            .withNearside()
            .withDisk("128MB")
            .with("nearside.rules-file", rules)
            .with("nearside.cache-tables-users", Hdfs.SUPERUSER + "|operator");
    builtIn = withAlluxio(withMetadataCaches(reference.withName("built_in")), "128MB");
    layered =
        withAlluxio(withMetadataCaches(reference.withName("layered")), "128MB").withNearside();
    secured =
        withMetadataCaches(reference.withName("guarded").withNearside())
            .without("hive.allow-drop-table")
            .with("hive.hdfs.impersonation.enabled", Catalog.TRUE_FROM_ENVIRONMENT)
            .with("hive.security", "file")
            .with(
                "security.config-file", Files.writeString(directory.resolve("grants.json"), GRANTS))
            .with("cache.cache-quota-scope", "TABLE")
            .with("cache.default-cache-quota", "100kB");
    impersonatingReference =
        reference.withName("reference_guarded").with("hive.hdfs.impersonation.enabled", true);
    s3 = S3.start(directory.resolve("s3"));
    List<Catalog> catalogs =
        List.of(
            PrestoNode.TPCH_CATALOG,
            reference,
            nearside,
            builtIn,
            layered,
            secured,
            impersonatingReference,
            newS3Catalog("s3_plain"),
            newS3Catalog("s3_kms")
                .with("hive.s3.sse.enabled", true)
                .with("hive.s3.sse.type", "KMS"));
    presto =
        PrestoNode.createCoordinator(
            directory.resolve("coordinator"), JitMode.QUICK_START, catalogs);
    presto.launch();
    presto.waitUntilReady(nearside);
    newSession(reference).execute("CREATE SCHEMA " + SCHEMA);
  }

  @AfterAll
  void stopServers() throws IOException {
    try (TestStorage _ = storage;
        Metastore _ = metastore;
        S3 _ = s3;
        PrestoNode _ = presto) {
      // A resource is null if startup failed before it was created.
    }
  }

  PrestoSession newSession(Catalog catalog) {
    return presto.newSession().withSchema(catalog, SCHEMA);
  }

  /** Returns a catalog with its own file metastore, because the shared one cannot access S3. */
  Catalog newS3Catalog(String name) {
    return new Catalog(name, "nearside_hive")
        .withDisk("32MB")
        .with("hive.metastore", "file")
        .with("hive.metastore.catalog.dir", directory.resolve("metastore-" + name).toUri())
        .with("hive.s3.endpoint", s3.getEndpoint())
        .with("hive.s3.path-style-access", true)
        .with("hive.s3.aws-access-key", S3.OWNER)
        .with("hive.s3.aws-secret-key", S3.OWNER);
  }

  static String selectNumbers(int first) {
    return "SELECT n FROM UNNEST(sequence(%d, %d)) t(n)".formatted(first, first + 4_999);
  }

  /** Creates a table with one uncompressed file that is old enough to be admitted. */
  void createTable(String table, String format, String select) throws IOException {
    newSession(reference)
        .with("reference.compression_codec", "NONE")
        .with("reference.orc_compression_codec", "NONE")
        .with("reference.collect_column_statistics_on_write", false)
        .execute("CREATE TABLE %s WITH (format = '%s') AS %s".formatted(table, format, select));
    files.backdateFiles(WAREHOUSE + table);
  }

  String getOnlyFilePath(String table) throws IOException {
    return getOnlyElement(files.listFiles(WAREHOUSE + table)).path();
  }

  Path downloadOnlyFile(String table) throws IOException {
    return getOnlyElement(
        files.downloadAll(WAREHOUSE + table, Files.createDirectories(directory.resolve(table))));
  }

  void warmCache(Catalog catalog, String query) {
    newSession(catalog).execute(query);
    presto.getCacheNodes(catalog).waitUntilIdle();
  }

  boolean readsStorage(PrestoSession session, String query) {
    try {
      HdfsTraffic before = hdfs.readTraffic();
      session.execute(query);
      return hdfs.readTraffic().minus(before).blocksRead() > 0;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  List<Object> executeWithFragmentCache(Catalog catalog, List<String> queries) {
    return queries.stream()
        .map(
            query -> newSession(catalog).with(FRAGMENT_CACHING, true).execute(query).getOnlyValue())
        .toList();
  }

  /** Polls, because PrestoDB stores fragment results asynchronously. */
  void waitForFragmentHits(Catalog catalog, List<String> queries) {
    Await.waitUntil(
        "the fragment result cache serves the queries",
        () -> isServedFromFragmentCache(catalog, queries));
  }

  /** Runs {@code queries}, and returns whether PrestoDB answered them without opening a split. */
  boolean isServedFromFragmentCache(Catalog catalog, List<String> queries) {
    CacheNodes nodes = presto.getCacheNodes(catalog);
    CacheNodes.Snapshot before = nodes.waitUntilIdle();
    executeWithFragmentCache(catalog, queries);
    return nodes.read().getIncrease("preferred_splits", before) == 0;
  }

  /** Runs queries that together read every table, or all 22 in a stress run. */
  List<List<List<Object>>> executeTpchQueries(Catalog catalog) {
    return (IS_STRESS ? IntStream.rangeClosed(1, TpchQueries.COUNT) : IntStream.of(1, 2, 3, 6, 14))
        .mapToObj(number -> newSession(catalog).execute(TpchQueries.getQuery(number)).rows())
        .toList();
  }

  static boolean isSuccessful(PrestoSession session, String query) {
    try {
      session.execute(query);
      return true;
    } catch (QueryException e) {
      return false;
    }
  }

  static void assertFails(PrestoSession session, String statement, String message) {
    assertThatThrownBy(() -> session.execute(statement))
        .isInstanceOf(QueryException.class)
        .hasMessageContaining(message);
  }

  long getDiskBytes(String table) {
    String sql =
        "SELECT coalesce(sum(disk_bytes), 0) FROM system.cache_tables WHERE table_name = '%s'"
            .formatted(table);
    return (Long) newSession(nearside).execute(sql).getOnlyValue();
  }

  boolean isTextOnDisk(String text) throws IOException {
    Path dataFile = directory.resolve("coordinator/cache-nearside/nearside/data-0");
    return Files.readString(dataFile, ISO_8859_1).contains(text);
  }

  long sumEpochFileSizes() {
    File state = directory.resolve("coordinator/var/nearside").toFile();
    return Arrays.stream(state.listFiles((_, name) -> name.startsWith("epochs-")))
        .mapToLong(File::length)
        .sum();
  }
}
