package io.nearside.tests.bench.sql;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multiset;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.bench.Interleaver;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/**
 * Times a query on several interleaved variants.
 *
 * <p>A cold run gets new file modification times instead of a new catalog. Each catalog loads its
 * own copy of Hadoop, so a new catalog would be timed before the JIT compiler had optimized it.
 */
public final class Comparison {
  private final BenchmarkCluster cluster;
  private final List<Variant> variants;
  private final Interleaver interleaver = new Interleaver();
  private final Random orderRandom = new Random(0);
  private int executionCount;

  Comparison(BenchmarkCluster cluster, List<Variant> variants) {
    this.cluster = cluster;
    this.variants = List.copyOf(variants);
  }

  /**
   * Runs {@link #measureFromCold} for each query, so that no timed run includes class loading or
   * compilation.
   */
  public void warmUpFromCold(DataSet data, List<Query> queries, int roundCount) throws IOException {
    for (Query query : queries) {
      measureFromCold(data, query, roundCount);
    }
  }

  /**
   * Starts each round with cold files, and measures each variant after its priming runs.
   *
   * <p>Variants can share a catalog, so they run in order of their priming run counts, and cannot
   * use {@link Interleaver}. Variants with equal counts run in random order.
   */
  @CanIgnoreReturnValue
  public CostSamples measureFromCold(DataSet data, Query query, int roundCount) throws IOException {
    ListMultimap<Variant, QueryCost> costs = ArrayListMultimap.create();
    for (int round = 0; round < roundCount; round++) {
      List<Variant> orderedVariants = new ArrayList<>(variants);
      Collections.shuffle(orderedVariants, orderRandom);
      orderedVariants.sort(Comparator.comparingInt(Variant::primingRunCount));
      cluster.makeFilesCold(data.getDirectory());

      Multiset<Catalog> completedRuns = HashMultiset.create();
      for (Variant variant : orderedVariants) {
        Catalog catalog = variant.catalog();
        primeCache(catalog, data, query, variant.primingRunCount() - completedRuns.count(catalog));
        costs.put(variant, cluster.measureQuery(catalog, data, generateSql(query)));
        completedRuns.setCount(catalog, variant.primingRunCount() + 1);
      }
    }
    return new CostSamples(costs);
  }

  /**
   * Primes each variant once, and then runs {@code clientCount} concurrent queries on it in each
   * round.
   */
  @CanIgnoreReturnValue
  CostSamples measureWarm(DataSet data, Query query, int clientCount, int roundCount) {
    variants.forEach(
        variant -> primeCache(variant.catalog(), data, query, variant.primingRunCount()));
    ListMultimap<Variant, QueryCost> costs = ArrayListMultimap.create();
    try (ExecutorService executor = Executors.newFixedThreadPool(clientCount)) {
      interleaver
          .collectSamples(
              variants,
              0,
              roundCount,
              variant -> {
                Session session = cluster.openSession(variant.catalog(), data);
                List<CompletableFuture<QueryResult>> results =
                    Stream.generate(() -> generateSql(query))
                        .limit(clientCount)
                        .map(sql ->
                            CompletableFuture.supplyAsync(() -> session.execute(sql), executor))
                        .toList();
                return results.stream().map(result -> QueryCost.fromResult(result.join())).toList();
              })
          .forEach(costs::putAll);
    }
    return new CostSamples(costs);
  }

  private void primeCache(Catalog catalog, DataSet data, Query query, int runCount) {
    for (int run = 0; run < runCount; run++) {
      cluster.openSession(catalog, data).execute(generateSql(query));
      if (catalog.isNearside()) {
        cluster.waitUntilIdle(catalog);
      }
    }
  }

  private String generateSql(Query query) {
    return query.getSql(++executionCount);
  }
}
