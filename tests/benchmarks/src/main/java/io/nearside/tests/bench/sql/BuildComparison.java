package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import com.google.common.collect.ListMultimap;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Compares warm queries on the current build of Nearside with the jar from {@code --baseline-jar}.
 *
 * <p>One JVM cannot register the connector twice, so each build has its own Trino server. Both
 * servers are new and run exactly the same statements, so their JIT compilers get equal warm-up.
 */
final class BuildComparison implements AutoCloseable {
  private final Catalog catalog;
  private final DataSet data;
  private final Build current;
  private final Build baseline;
  private final Interleaver interleaver = new Interleaver();

  /** The server of one build. */
  private final class Build {
    private final TrinoCluster trino;

    /** Each server counts separately, so both get the same sequence of literals. */
    private int executionCount;

    Build(TrinoCluster trino) {
      this.trino = trino;
    }

    QueryCost runQuery(Query query) {
      QueryResult result =
          trino
              .newSession()
              .withSchema(catalog, data.getSchemaName())
              .execute(query.getSql(++executionCount));
      // A pending fill would compete for the CPU with the other server's query.
      trino.getCacheNodes(catalog).waitUntilIdle();
      return QueryCost.fromResult(result);
    }
  }

  private BuildComparison(
      Catalog catalog, DataSet data, TrinoCluster currentServer, TrinoCluster baselineServer) {
    this.catalog = catalog;
    this.data = data;
    current = new Build(currentServer);
    baseline = new Build(baselineServer);
  }

  /**
   * Replaces the Trino server of {@code cluster}, which has loaded {@code data}, with a server for
   * each build. Loading has trained that server's JIT compiler, so it cannot be one of the two.
   */
  static BuildComparison start(BenchmarkCluster cluster, Options options, DataSet data)
      throws IOException {
    Path baselineJar = options.baselineJar().orElseThrow();
    Catalog catalog = cluster.getNearsideCatalog();
    cluster.getTrino().close();

    TrinoCluster currentServer = startServer("current", options, catalog, UnaryOperator.identity());
    try {
      TrinoCluster baselineServer =
          startServer("baseline", options, catalog, builder -> builder.setNearsideJar(baselineJar));
      System.out.printf(
          "%n## Current build against %s%n%n%s at scale %s on %d cores. A ratio below 1 means that the current build is faster.%n",
          baselineJar,
          Options.getTrinoName(),
          options.scale(),
          Runtime.getRuntime().availableProcessors());
      return new BuildComparison(catalog, data, currentServer, baselineServer);
    } catch (IOException | RuntimeException e) {
      currentServer.close();
      throw e;
    }
  }

  /**
   * Compares a suite of long queries, for which one warm-up round and two rounds for each run
   * suffice.
   */
  static void compareQuerySuite(
      BenchmarkCluster cluster, Options options, String title, DataSet data, List<Query> queries)
      throws IOException {
    try (BuildComparison builds = start(cluster, options, data)) {
      builds.warmUp(queries, 1);
      builds.reportRatios(title, queries, 2 * options.runCount());
    }
  }

  /**
   * Fills every cache layer for {@code queries}, and then runs each {@code roundCount} more times.
   */
  void warmUp(List<Query> queries, int roundCount) {
    for (Query query : queries) {
      PROGRESS.println("Warming up " + query.label());
      runInterleaved(query, Variant.NEARSIDE_PRIMING_RUN_COUNT + roundCount);
    }
  }

  /**
   * Prints the medians and their ratios for each query, and their geometric means.
   *
   * @param roundCount should be even, so that each build runs first equally often
   */
  void reportRatios(String title, List<Query> queries, int roundCount) {
    PROGRESS.println("Timing " + title);
    CostTable table = new CostTable("Current", "Baseline", "Ratio");
    for (Query query : queries) {
      ListMultimap<Build, QueryCost> costs = runInterleaved(query, roundCount);
      table.addQuery(
          query.label(),
          QueryCost.computeMedian(costs.get(current)),
          QueryCost.computeMedian(costs.get(baseline)));
    }
    table.addSummary("Total", QueryCost::computeTotal);
    table.addSummary("Geometric mean", QueryCost::computeGeometricMean);
    table.printSection("%s (medians of %d runs)".formatted(title, roundCount));
  }

  @Override
  public void close() {
    current.trino.close();
    baseline.trino.close();
  }

  @CanIgnoreReturnValue
  private ListMultimap<Build, QueryCost> runInterleaved(Query query, int roundCount) {
    return interleaver.collectSamples(
        List.of(current, baseline), 0, roundCount, build -> build.runQuery(query));
  }

  private static TrinoCluster startServer(
      String name, Options options, Catalog catalog, UnaryOperator<TrinoCluster.Builder> customizer)
      throws IOException {
    PROGRESS.printf("Starting Trino with the %s build%n", name);
    return customizer
        .apply(TrinoCluster.builder(options.workDirectory().resolve(name), options.jitMode()))
        .addCatalogs(List.of(catalog))
        .start();
  }
}
