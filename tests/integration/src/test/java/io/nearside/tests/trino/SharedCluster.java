package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Suppliers;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Cluster;
import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.ThriftMetastore;
import io.nearside.tests.fixtures.Trino;
import io.nearside.tests.fixtures.TrinoCluster;
import io.trino.jdbc.QueryStats;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The storage and the Trino cluster that SQL tests share, because starting them takes longer than
 * most tests. Tests on one cluster run sequentially, so all HDFS traffic during a test is caused by
 * that test.
 *
 * <p>The reference catalog uses the unmodified Hive connector, and provides the expected results.
 */
final class SharedCluster implements AutoCloseable {
  static final String SCHEMA = "test";

  private final Path directory;
  private final Cluster servers;
  private final TestStorage storage;
  private final Trino trino;
  private final Catalog referenceCatalog;
  private final Supplier<InstrumentedCatalog> nearside;

  SharedCluster(Path directory, Cluster servers) {
    this.directory = directory;
    this.servers = servers;
    storage = servers.getStorage();
    trino = servers.getTrino();
    referenceCatalog = storage.newHiveCatalog("reference");
    nearside =
        Suppliers.memoize(() -> createCatalog(storage.connect(Catalog.fromFile("nearside"))));
    trino.createCatalog(Catalog.fromFile("tpch"));
    trino.createCatalog(referenceCatalog);
    newReferenceSession().execute("CREATE SCHEMA " + SCHEMA);
  }

  /** Returns a path in the cluster's directory, for a file that a test creates. */
  Path resolvePath(String name) {
    return directory.resolve(name);
  }

  TestStorage getStorage() {
    return storage;
  }

  HdfsFiles getFiles() {
    return storage.getHdfs().getFiles();
  }

  Trino getTrino() {
    return trino;
  }

  /** Returns the Trino server as a process, for a test that is {@link ProcessesOnly}. */
  TrinoCluster getTrinoCluster() {
    return (TrinoCluster) trino;
  }

  ThriftMetastore openMetastore() throws IOException {
    return servers.openMetastore();
  }

  /** Returns a builder of a separate cluster, for a test that is {@link ProcessesOnly}. */
  TrinoCluster.Builder newTrinoBuilder(String name) {
    return TrinoCluster.builder(resolvePath(name), JitMode.QUICK_START);
  }

  Catalog getReferenceCatalog() {
    return referenceCatalog;
  }

  Session newReferenceSession() {
    return trino.newSession().withSchema(referenceCatalog, SCHEMA);
  }

  List<List<Object>> getReferenceRows(String sql) {
    return newReferenceSession().execute(sql).rows();
  }

  /** Returns the shared Nearside catalog, with 256MB of memory and 512MB of disk. */
  InstrumentedCatalog getNearside() {
    return nearside.get();
  }

  /** Pairs {@link #getNearside} with the reference catalog. */
  CatalogPair getCatalogPair() {
    return getCatalogPair(getNearside());
  }

  CatalogPair getCatalogPair(InstrumentedCatalog instrumentedCatalog) {
    return new CatalogPair(referenceCatalog, newReferenceSession(), instrumentedCatalog);
  }

  /** Creates a catalog on the shared server. */
  InstrumentedCatalog createCatalog(Catalog catalog) {
    trino.createCatalog(catalog);
    return instrumentCatalog(trino, catalog);
  }

  /**
   * Creates {@code delegateCatalog} as the reference, and a Nearside catalog with its properties.
   */
  CatalogPair createCatalogPair(Catalog delegateCatalog) {
    trino.createCatalog(delegateCatalog);
    Catalog cached =
        delegateCatalog
            .withName(delegateCatalog.name() + "_cached")
            .withNearside()
            .withDisk("64MB");
    return new CatalogPair(
        delegateCatalog,
        trino.newSession().withSchema(delegateCatalog, SCHEMA),
        createCatalog(cached));
  }

  InstrumentedCatalog instrumentCatalog(Trino cluster, Catalog catalog) {
    return new InstrumentedCatalog(
        storage.getHdfs(), cluster, catalog, cluster.newSession().withSchema(catalog, SCHEMA));
  }

  /** Kills the query once {@code killCondition} is true, and waits until its tasks have ended. */
  void assertKilled(Session session, String sql, Predicate<QueryStats> killCondition) {
    AtomicBoolean killed = new AtomicBoolean();
    assertThatThrownBy(() ->
            session.execute(
                sql,
                progress -> {
                  if (killCondition.test(progress) && !killed.getAndSet(true)) {
                    trino
                        .newSession()
                        .execute(
                            "CALL system.runtime.kill_query('%s', 'killed by the test')"
                                .formatted(progress.getQueryId()));
                  }
                }))
        .isInstanceOf(QueryException.class)
        .hasMessageContaining("killed by the test");
    trino.waitUntilNoTasks();
  }

  static String getTableDirectory(String table) {
    return "/tables/" + table;
  }

  /** Writes an uncompressed table through the reference catalog, old enough to be admitted. */
  void createTable(String table, String format, String select) throws IOException {
    createTable(table, format, "NONE", select);
  }

  void createTable(String table, String format, String codec, String select) throws IOException {
    createTable(newWriterSession(codec), table, format, select);
  }

  /** Like {@link #createTable}, in ORC and with additional table properties. */
  void createOrcTable(String table, String tableProperties, String select) throws IOException {
    createTable(newWriterSession("NONE"), table, "ORC", select, tableProperties);
  }

  void createTable(
      Session writer, String table, String format, String select, String... tableProperties)
      throws IOException {
    String withClause =
        storage.formatHiveProperties(format, getTableDirectory(table), tableProperties);
    writer.execute("CREATE TABLE %s %s AS %s".formatted(table, withClause, select));
    getFiles().backdateFiles(getTableDirectory(table));
  }

  Session newWriterSession(String codec) {
    return newReferenceSession()
        .with(referenceCatalog.name() + ".compression_codec", codec)
        .with(referenceCatalog.name() + ".collect_column_statistics_on_write", "false");
  }

  /**
   * Returns a session that writes one compressed file, in {@link #generateIds} order, with {@code
   * rowsPerGroup} rows in each row group or stripe.
   */
  Session newRowGroupWriterSession(int rowsPerGroup) {
    return newWriterSession("ZSTD")
        .with("task_concurrency", "1")
        .with("task_max_writer_count", "1")
        .with(
            referenceCatalog.name() + ".parquet_writer_row_group_max_row_count",
            String.valueOf(rowsPerGroup))
        .with(
            referenceCatalog.name() + ".orc_optimized_writer_max_stripe_rows",
            String.valueOf(rowsPerGroup));
  }

  /** Returns a relation whose column {@code id} counts from zero. */
  static String generateIds(int rowCount) {
    return "TABLE(sequence(start => 0, stop => %d)) AS ids(id)".formatted(rowCount - 1);
  }

  /** Overwrites a table's only file in place, with a version that is old enough to be cached. */
  void overwriteOnlyFile(String table, Path content) throws IOException {
    getFiles()
        .upload(content, getOnlyElement(getFiles().listFiles(getTableDirectory(table))).path());
    getFiles().backdateFiles(getTableDirectory(table));
  }

  /** Returns a local copy of a table's only file. */
  Path downloadOnlyFile(String table) throws IOException {
    Path localDirectory = Files.createDirectories(resolvePath(table));
    return getOnlyElement(getFiles().downloadAll(getTableDirectory(table), localDirectory));
  }

  /** Returns a query whose single row depends on every value of the table, but not on row order. */
  String buildChecksumQuery(String table) {
    return newReferenceSession().execute("SHOW COLUMNS FROM " + table).getColumn("Column").stream()
        .map(column -> "\"" + column + "\"")
        .collect(joining(", ", "SELECT count(*), checksum(ROW(", ")) FROM " + table));
  }

  @Override
  public void close() throws IOException {
    servers.close();
  }
}
