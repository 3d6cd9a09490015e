package io.nearside.trino.expression;

import io.nearside.bridge.scan.ConjunctEvaluator.Outcome;
import io.nearside.trino.expression.SplitFilter.BoundConjunct;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.expression.Variable;
import io.trino.spi.predicate.NullableValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A {@link FilterHint} on a worker, which all splits of the scan share. It is thread-safe. */
public final class ScanFilter {
  public static final ScanFilter EMPTY = new ScanFilter(List.of(), false, Map.of());

  private final List<PreparedConjunct> conjuncts;
  private final boolean hasOpaqueTail;
  private final Map<String, ColumnHandle> columnsByVariable;

  ScanFilter(
      List<PreparedConjunct> conjuncts,
      boolean hasOpaqueTail,
      Map<String, ColumnHandle> columnsByVariable) {
    this.conjuncts = conjuncts;
    this.hasOpaqueTail = hasOpaqueTail;
    this.columnsByVariable = columnsByVariable;
  }

  /**
   * Binds the variables to the columns of one split. The first conjunct that has an unbound
   * variable is left to Trino, along with all later ones, because converting that column may raise
   * an error.
   *
   * @param fileColumns the columns that the scan cache serves, by channel. A column whose values
   *     are converted above the cache must have another handle than in the scan.
   * @param constants returns the value of a column that is constant in the split
   */
  public SplitFilter bindColumns(
      List<? extends ColumnHandle> fileColumns,
      Function<ColumnHandle, Optional<NullableValue>> constants) {
    List<BoundConjunct> boundConjuncts = new ArrayList<>();
    for (int index = 0; index < conjuncts.size(); index++) {
      Optional<BoundConjunct> conjunct = bindConjunct(index, fileColumns, constants);
      if (conjunct.isPresent() && !conjunct.get().inputs().isEmpty()) {
        boundConjuncts.add(conjunct.get());
      } else if (conjunct.isEmpty() || conjunct.get().evaluate(null) == Outcome.UNDECIDED) {
        // A conjunct without inputs is omitted, unless it fails for this split.
        return new SplitFilter(boundConjuncts, /* hasOpaqueTail= */ true);
      }
    }
    return new SplitFilter(boundConjuncts, hasOpaqueTail);
  }

  private Optional<BoundConjunct> bindConjunct(
      int index,
      List<? extends ColumnHandle> fileColumns,
      Function<ColumnHandle, Optional<NullableValue>> constants) {
    PreparedConjunct conjunct = conjuncts.get(index);
    List<Variable> inputs = new ArrayList<>();
    List<Integer> channels = new ArrayList<>();
    Map<String, NullableValue> constantsByVariable = new HashMap<>();
    for (Variable variable : conjunct.getVariables()) {
      ColumnHandle column = columnsByVariable.get(variable.getName());
      if (column == null) {
        return Optional.empty();
      }
      int channel = fileColumns.indexOf(column);
      if (channel >= 0) {
        inputs.add(variable);
        channels.add(channel);
        continue;
      }
      Optional<NullableValue> value = constants.apply(column);
      if (value.isEmpty()) {
        return Optional.empty();
      }
      constantsByVariable.put(variable.getName(), value.get());
    }
    return Optional.of(
        new BoundConjunct(index + 1, conjunct, inputs, channels, constantsByVariable));
  }
}
