package io.nearside.tests.bench.sql;

import com.google.common.math.Quantiles;
import io.nearside.tests.fixtures.QueryResult;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/**
 * The cost of a query. The times are from its statistics, and the bytes from the DataNode's
 * counter.
 */
public record QueryCost(double wallMillis, double cpuMillis, double remoteBytes) {
  static QueryCost fromResult(QueryResult result, long remoteBytes) {
    return new QueryCost(
        (double) result.wallTime().toMillis(),
        (double) result.cpuTime().toMillis(),
        (double) remoteBytes);
  }

  /** For measurements that do not read the DataNode's counter. {@link #remoteBytes} is zero. */
  static QueryCost fromResult(QueryResult result) {
    return fromResult(result, 0);
  }

  /** Returns the median of each component. */
  static QueryCost computeMedian(List<QueryCost> costs) {
    return aggregateCosts(costs, values -> Quantiles.median().compute(values.toArray()));
  }

  static QueryCost computeTotal(List<QueryCost> costs) {
    return aggregateCosts(costs, DoubleStream::sum);
  }

  /** The engine reports whole milliseconds, so a value of zero counts as one. */
  static QueryCost computeGeometricMean(List<QueryCost> costs) {
    return aggregateCosts(
        costs,
        values ->
            Math.exp(values.map(value -> Math.log(Math.max(1, value))).average().orElseThrow()));
  }

  static double computeP90WallMillis(List<QueryCost> costs) {
    return Quantiles.percentiles()
        .index(90)
        .compute(costs.stream().map(QueryCost::wallMillis).toList());
  }

  /** Divides one component of this cost by that of {@code other}, where zero counts as one. */
  double computeRatio(QueryCost other, ToDoubleFunction<QueryCost> component) {
    return component.applyAsDouble(this) / Math.max(1, component.applyAsDouble(other));
  }

  double getWallSeconds() {
    return wallMillis / 1e3;
  }

  public String formatWallTime() {
    return "%.0f ms".formatted(wallMillis);
  }

  public String formatCpuTime() {
    return "%.0f ms".formatted(cpuMillis);
  }

  public String formatRemoteBytes() {
    if (remoteBytes == 0) {
      return "0 B";
    }
    return remoteBytes < 1e6
        ? "%.1f kB".formatted(remoteBytes / 1e3)
        : "%.1f MB".formatted(remoteBytes / 1e6);
  }

  private static QueryCost aggregateCosts(
      List<QueryCost> costs, ToDoubleFunction<DoubleStream> function) {
    return new QueryCost(
        function.applyAsDouble(costs.stream().mapToDouble(QueryCost::wallMillis)),
        function.applyAsDouble(costs.stream().mapToDouble(QueryCost::cpuMillis)),
        function.applyAsDouble(costs.stream().mapToDouble(QueryCost::remoteBytes)));
  }
}
