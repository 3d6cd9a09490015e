package io.nearside.tests.bench.sql;

import io.nearside.tests.fixtures.Catalog;

/**
 * One way to run a query.
 *
 * @param primingRunCount the number of untimed runs that bring the cache into the state to measure
 */
public record Variant(String label, Catalog catalog, int primingRunCount) {
  /**
   * Nearside caches file ranges in the first run, columns in the second, and a fragment in the
   * third.
   */
  static final int NEARSIDE_PRIMING_RUN_COUNT = 3;

  /** Returns a variant with no priming runs. It is cold unless the cache already has the data. */
  public static Variant createUnprimed(String label, Catalog catalog) {
    return new Variant(label, catalog, 0);
  }

  /** Returns a variant that is measured after every cache layer has been filled. */
  public static Variant createWarm(String label, Catalog catalog) {
    return new Variant(label, catalog, catalog.isNearside() ? NEARSIDE_PRIMING_RUN_COUNT : 1);
  }
}
