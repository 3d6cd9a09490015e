package io.nearside.tests.bench.sql;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Plugin;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.TpchLoader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.UnaryOperator;

/** HDFS and a Trino cluster, with the catalogs that most benchmarks compare. */
public final class BenchmarkCluster implements AutoCloseable {
  /**
   * Progress goes to standard error, so the report on standard output can be redirected to a file.
   */
  static final PrintStream PROGRESS = System.err;

  /** The disk cache size of every variant. */
  static final String DISK_SIZE = "8GB";

  /** The generator of TPC-DS tables. It requires {@link Plugin#TPCDS}. */
  static final Catalog TPCDS_GENERATOR = new Catalog("tpcds", "tpcds");

  private final Options options;
  private final PrintStream progress;
  private final TestStorage storage;
  private final TrinoServers servers;
  private final TrinoCluster trino;
  private final Catalog loaderCatalog;
  private final TpchLoader loader;

  private BenchmarkCluster(
      Options options,
      PrintStream progress,
      TestStorage storage,
      UnaryOperator<TrinoCluster.Builder> customizer) {
    this.options = options;
    this.progress = progress;
    this.storage = storage;
    servers = new TrinoServers(options, progress, customizer);
    trino = servers.getPrimary();
    loaderCatalog = storage.newHiveCatalog("loader");
    loader =
        new TpchLoader(
            storage, trino.newSession(), loaderCatalog, options.dataDirectory(), progress);
  }

  /** Starts one Trino server with the Hive and TPC-H plugins, and {@code extraPlugins}. */
  static BenchmarkCluster start(Options options, Plugin... extraPlugins) throws IOException {
    return start(options, PROGRESS, Hdfs.Route.DIRECT, builder -> builder.addPlugins(extraPlugins));
  }

  public static BenchmarkCluster start(
      Options options,
      PrintStream progress,
      Hdfs.Route route,
      UnaryOperator<TrinoCluster.Builder> customizer)
      throws IOException {
    progress.println("Starting HDFS");
    TestStorage storage = TestStorage.start(options.workDirectory(), options.jitMode(), route);
    try {
      return new BenchmarkCluster(options, progress, storage, customizer);
    } catch (RuntimeException e) {
      storage.close();
      throw e;
    }
  }

  /** Returns {@code delegate} with Nearside's connector and the benchmarks' default cache sizes. */
  static Catalog enableNearside(Catalog delegate) {
    return delegate.withNearside().with("nearside.memory-size", "2GB").withDisk(DISK_SIZE);
  }

  TestStorage getStorage() {
    return storage;
  }

  Hdfs getHdfs() {
    return storage.getHdfs();
  }

  TrinoCluster getTrino() {
    return trino;
  }

  TpchLoader getLoader() {
    return loader;
  }

  public Catalog getUncachedCatalog() {
    return storage.newHiveCatalog("uncached");
  }

  public Catalog getBuiltInCatalog() {
    return storage.newBuiltInCacheCatalog("builtin", DISK_SIZE);
  }

  public Catalog getNearsideCatalog() {
    return enableNearside(storage.newHiveCatalog("nearside"));
  }

  Path getCacheDirectory(Catalog catalog) {
    return servers.getCacheDirectory(catalog);
  }

  public void loadData(DataSet data) throws IOException {
    servers.createCatalogIfAbsent(data.generator());
    servers.createCatalogIfAbsent(loaderCatalog);
    loader.load(data);
  }

  /** Like {@link #loadData}, but also collects statistics for the query planner. */
  void loadAndAnalyzeData(DataSet data) throws IOException {
    loadData(data);
    loader.analyze(data);
  }

  /**
   * Gives the files under {@code directory} a new modification time, so every cache misses them.
   */
  void makeFilesCold(String directory) throws IOException {
    getHdfs().getFiles().backdateFiles(directory);
  }

  /** Waits until a Nearside catalog has no pending fills, and returns its counters. */
  @CanIgnoreReturnValue
  CacheNodes.Snapshot waitUntilIdle(Catalog catalog) {
    return trino.getCacheNodes(catalog).waitUntilIdle();
  }

  /** Returns a session in the schema of {@code data}. It creates {@code catalog} if necessary. */
  Session openSession(Catalog catalog, DataSet data) {
    return servers
        .createCatalogIfAbsent(catalog)
        .newSession()
        .withSchema(catalog, data.getSchemaName());
  }

  /**
   * Runs {@code sql} and waits for its fills, whose reads count toward it and must not slow the
   * next query.
   */
  @CanIgnoreReturnValue
  QueryCost measureQuery(Catalog catalog, DataSet data, String sql) throws IOException {
    Session session = openSession(catalog, data);
    HdfsTraffic initialTraffic = getHdfs().readTraffic();
    QueryResult result = session.execute(sql);
    if (catalog.isNearside()) {
      waitUntilIdle(catalog);
    }
    return QueryCost.fromResult(result, getHdfs().readTraffic().minus(initialTraffic).bytesRead());
  }

  /** Creates the catalogs of {@code variants} if necessary. */
  public Comparison createComparison(List<Variant> variants) {
    variants.forEach(variant -> servers.createCatalogIfAbsent(variant.catalog()));
    return new Comparison(this, variants);
  }

  /** With {@code --keep}, prints how to connect and blocks until the process is terminated. */
  public void keepRunningIfRequested(DataSet data) throws InterruptedException {
    if (!options.keepsRunning()) {
      return;
    }
    progress.printf(
        """

        The cluster runs until you press Ctrl-C. It accepts any user name, with no password.

          Trino CLI  trino http://%1$s/%2$s/%3$s
          JDBC       jdbc:trino://%1$s/%2$s/%3$s
          Web UI     http://%1$s/ui/
          Files      %4$s

        The catalogs %5$s and %6$s have the same tables. Try:

          SELECT count(DISTINCT l_partkey) FROM lineitem;
          SELECT * FROM system.cache_nodes;
        """,
        trino.getAddress(),
        getNearsideCatalog().name(),
        data.getSchemaName(),
        options.workDirectory(),
        getUncachedCatalog().name(),
        getBuiltInCatalog().name());
    new CountDownLatch(1).await();
  }

  @Override
  public void close() throws IOException {
    servers.close();
    storage.close();
  }
}
