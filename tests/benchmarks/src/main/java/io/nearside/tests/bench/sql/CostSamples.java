package io.nearside.tests.bench.sql;

import com.google.common.collect.ListMultimap;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** The costs of the timed runs of one query, by variant. */
public record CostSamples(ListMultimap<Variant, QueryCost> costs) {
  List<QueryCost> getCosts(Variant variant) {
    return costs.get(variant);
  }

  public QueryCost getMedian(Variant variant) {
    return QueryCost.computeMedian(getCosts(variant));
  }

  QueryCost getSlowest(Variant variant) {
    return Collections.max(getCosts(variant), Comparator.comparingDouble(QueryCost::wallMillis));
  }
}
