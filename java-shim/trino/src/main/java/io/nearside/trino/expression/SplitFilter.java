package io.nearside.trino.expression;

import io.airlift.slice.Slices;
import io.nearside.bridge.scan.Conjunct;
import io.nearside.bridge.scan.ConjunctEvaluator;
import io.nearside.bridge.scan.ConjunctReport;
import io.nearside.bridge.scan.SplitScan;
import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.expression.Variable;
import io.trino.spi.metrics.Metric;
import io.trino.spi.metrics.Metrics;
import io.trino.spi.predicate.NullableValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The conjuncts that the scan of one split may apply. */
public final class SplitFilter implements ConjunctEvaluator {
  public static final SplitFilter EMPTY = new SplitFilter(List.of(), false);

  private final List<BoundConjunct> conjuncts;
  private final boolean hasOpaqueTail;

  /**
   * A conjunct whose variables are file columns or constants.
   *
   * @param number the conjunct's position in the hint, starting at 1
   * @param channels the channel of each of {@code inputs}
   */
  record BoundConjunct(
      int number,
      PreparedConjunct conjunct,
      List<Variable> inputs,
      List<Integer> channels,
      Map<String, NullableValue> constantsByVariable) {
    /** {@code value} is the value of the only input, if there is one. */
    Outcome evaluate(byte @Nullable [] value) {
      Map<String, NullableValue> valuesByVariable = new HashMap<>(constantsByVariable);
      for (Variable input : inputs) {
        valuesByVariable.put(
            input.getName(),
            new NullableValue(input.getType(), value == null ? null : Slices.wrappedBuffer(value)));
      }
      return conjunct.evaluate(valuesByVariable);
    }
  }

  SplitFilter(List<BoundConjunct> conjuncts, boolean hasOpaqueTail) {
    this.conjuncts = conjuncts;
    this.hasOpaqueTail = hasOpaqueTail;
  }

  /** Returns the conjuncts for the split's scan request. */
  public List<Conjunct> translateConjuncts() {
    List<Conjunct> translations = new ArrayList<>();
    for (BoundConjunct bound : conjuncts) {
      translations.add(
          bound
              .conjunct()
              .translate(bound.inputs(), bound.constantsByVariable())
              .withColumnIndexes(bound.channels()));
    }
    if (hasOpaqueTail && !conjuncts.isEmpty()) {
      translations.add(Conjunct.OPAQUE);
    }
    return translations;
  }

  @Override
  public Outcome evaluateConjunct(int conjunctIndex, byte @Nullable [] value) {
    return conjuncts.get(conjunctIndex).evaluate(value);
  }

  /** Returns the row counts of each conjunct that {@code scan} has applied. */
  public Metrics getMetrics(SplitScan scan) {
    if (conjuncts.isEmpty()) {
      return Metrics.EMPTY;
    }
    List<ConjunctReport> reports = scan.getConjunctReports();
    Map<String, Metric<?>> metrics = new HashMap<>();
    for (int index = 0; index < conjuncts.size(); index++) {
      BoundConjunct bound = conjuncts.get(index);
      ConjunctReport report = reports.get(index);
      if (report.getInputRowCount() > 0) {
        String prefix =
            "nearsideFilter" + bound.number() + "[" + bound.conjunct().getLabel() + "].";
        metrics.put(prefix + "inputRows", new LongCount(report.getInputRowCount()));
        metrics.put(prefix + "outputRows", new LongCount(report.getOutputRowCount()));
        putIfPositive(metrics, prefix + "nativeRows", report.getNativeRowCount());
        putIfPositive(metrics, prefix + "evaluatorRows", report.getEvaluatorRowCount());
        putIfPositive(metrics, prefix + "cachedRows", report.getCachedRowCount());
      }
    }
    return new Metrics(metrics);
  }

  private static void putIfPositive(Map<String, Metric<?>> metrics, String name, long rowCount) {
    if (rowCount > 0) {
      metrics.put(name, new LongCount(rowCount));
    }
  }
}
