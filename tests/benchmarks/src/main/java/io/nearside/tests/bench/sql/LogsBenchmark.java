package io.nearside.tests.bench.sql;

import static io.nearside.tests.bench.sql.BenchmarkCluster.PROGRESS;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.bench.Workload;
import io.nearside.tests.bench.sql.LogSearch.Filter;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;

/** Measures expression filters on a table of logs. */
public final class LogsBenchmark {
  private static final int DEFAULT_RUN_COUNT = 3;
  private static final BigDecimal MILLION_ROWS_PER_SCALE = new BigDecimal(3);
  private static final double NEW_LITERALS_TARGET = 5;
  private static final List<Query> SELECTIVE_QUERIES =
      Lists.transform(LogSearch.SELECTIVE_FILTERS, Filter::withNewLiterals);

  private final BenchmarkCluster cluster;
  private final Catalog nearside;
  private final DataSet data;
  private final int runCount;
  private final Interleaver interleaver = new Interleaver();

  /** Starts above the run indexes of the reporter, so that no literal is repeated. */
  private int runIndex = 1000;

  private LogsBenchmark(BenchmarkCluster cluster, DataSet data, int runCount) {
    this.cluster = cluster;
    this.data = data;
    this.runCount = runCount;
    nearside = cluster.getNearsideCatalog();
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Options options = Options.parseOrExit(arguments, DEFAULT_RUN_COUNT);
    try (BenchmarkCluster cluster = BenchmarkCluster.start(options)) {
      DataSet data = LogSearch.loadTable(cluster, options.scale().multiply(MILLION_ROWS_PER_SCALE));
      System.out.println(options.formatHeading("Log search"));
      LogsBenchmark benchmark = new LogsBenchmark(cluster, data, options.runCount());
      benchmark.reportSpeedups();
      benchmark.reportUnselectiveFilters();
      benchmark.reportScaling();
      benchmark.reportFirstRuns();
      cluster.keepRunningIfRequested(data);
    }
  }

  private void reportSpeedups() throws IOException {
    SpeedupReporter reporter =
        SpeedupReporter.createAgainstTunedBuiltIn(
            cluster, cluster.getStorage()::newHiveCatalog, runCount);
    reporter.warmUp(data, SELECTIVE_QUERIES, 1);
    reporter.reportGeometricMean(
        createWorkload("new literals").withTarget(NEW_LITERALS_TARGET).includeInChart(),
        data,
        SELECTIVE_QUERIES,
        1);

    reporter.warmUp(data, List.of(new Query("all aggregates", LogSearch.ALL_AGGREGATES_SQL)), 1);
    reporter.reportGeometricMean(
        createWorkload("repeated filter, new projections"),
        data,
        Lists.transform(LogSearch.SELECTIVE_FILTERS, Filter::withNewProjections),
        1);
  }

  private void reportUnselectiveFilters() {
    Session session = cluster.openSession(nearside, data);
    Session withoutPushdown =
        session.with(nearside.name() + ".expression_pushdown_enabled", "false");
    CostTable table = new CostTable("Default", "No pushdown", "Ratio");
    LogSearch.UNSELECTIVE_FILTERS.forEach(
        filter -> compareSessions(table, filter.withNewLiterals(), session, withoutPushdown));
    table.printSection("Filters that pass most rows (target: a ratio of at most 1)");
  }

  private void reportScaling() throws IOException {
    DataSet smallData = LogSearch.loadTable(cluster, data.scale().movePointLeft(1));
    CostTable table = new CostTable("All rows", "A tenth", "Ratio");
    for (Filter filter : LogSearch.MAIN_FILTERS) {
      compareSessions(
          table,
          filter.withNewLiterals(),
          cluster.openSession(nearside, data),
          cluster.openSession(nearside, smallData));
    }
    table.printSection("Ten times the rows (target: a ratio of at most 10)");
  }

  private void reportFirstRuns() throws IOException {
    PROGRESS.println("Timing first runs");
    Variant uncached = Variant.createUnprimed("Uncached", cluster.getUncachedCatalog());
    List<Variant> variants =
        List.of(
            uncached,
            Variant.createUnprimed("First run", nearside),
            new Variant("Second run", nearside, 1));
    Comparison comparison = cluster.createComparison(variants);
    List<Query> queries = Lists.transform(LogSearch.MAIN_FILTERS, Filter::withNewLiterals);
    comparison.warmUpFromCold(data, queries, 1);
    CostTable firstRuns = new CostTable("First run", uncached.label(), "Ratio");
    CostTable fillingRuns = new CostTable("Filling", uncached.label(), "Ratio");
    for (Query query : queries) {
      CostSamples samples = comparison.measureFromCold(data, query, runCount);
      firstRuns.addQuery(
          query.label(), samples.getMedian(variants.get(1)), samples.getMedian(uncached));
      fillingRuns.addQuery(
          query.label(), samples.getMedian(variants.get(2)), samples.getMedian(uncached));
    }
    reportOverhead("first run", firstRuns, ColdBenchmark.MAX_COLD_TIME_RATIO);
    reportOverhead("the run that fills", fillingRuns, ColdBenchmark.MAX_FILLING_TIME_RATIO);
  }

  private static void reportOverhead(String input, CostTable table, double maxTimeRatio)
      throws IOException {
    CostTable.Summary mean = table.addSummary("Geometric mean", QueryCost::computeGeometricMean);
    Workload workload = createWorkload(input).withTarget(1 / maxTimeRatio);
    table.printSection(
        "%s (target: a ratio of at most %s)".formatted(workload.getTitle(), maxTimeRatio));
    workload.recordResult(
        mean.first().getWallSeconds(), "Uncached", mean.second().getWallSeconds());
  }

  /** Adds the median costs of a warm query in two sessions on the Nearside catalog. */
  private void compareSessions(CostTable table, Query query, Session first, Session second) {
    PROGRESS.println("Timing " + query.label());
    ListMultimap<Session, QueryCost> costs =
        interleaver.collectSamples(
            List.of(first, second),
            Variant.NEARSIDE_PRIMING_RUN_COUNT + 1,
            runCount,
            session -> {
              QueryCost cost = QueryCost.fromResult(session.execute(query.getSql(runIndex++)));
              cluster.waitUntilIdle(nearside);
              return cost;
            });
    table.addQuery(
        query.label(),
        QueryCost.computeMedian(costs.get(first)),
        QueryCost.computeMedian(costs.get(second)));
  }

  private static Workload createWorkload(String input) {
    return new Workload(SpeedupReporter.HIVE_SECTION, "log search", input);
  }
}
