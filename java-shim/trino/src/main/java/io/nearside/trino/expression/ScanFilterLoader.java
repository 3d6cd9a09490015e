package io.nearside.trino.expression;

import io.airlift.log.Logger;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decodes the hint that the splits of one scan carry, once. This class is thread-safe. */
public final class ScanFilterLoader {
  private static final Logger log = Logger.get(ScanFilterLoader.class);

  private final ConnectorContext context;
  private final Function<ColumnHandle, String> columnIds;

  private byte @Nullable [] loadedHint;
  private ScanFilter loadedFilter = ScanFilter.EMPTY;

  /** {@code columnIds} must be the function that {@link FilterHint#encodeConstraint} received. */
  public ScanFilterLoader(ConnectorContext context, Function<ColumnHandle, String> columnIds) {
    this.context = context;
    this.columnIds = columnIds;
  }

  /** Returns {@link ScanFilter#EMPTY} if {@code hint} is null or cannot be decoded. */
  public synchronized ScanFilter loadFilter(
      byte @Nullable [] hint, ConnectorSession session, List<ColumnHandle> columns) {
    if (hint == null) {
      return ScanFilter.EMPTY;
    }
    if (!Arrays.equals(hint, loadedHint)) {
      loadedHint = hint;
      try {
        loadedFilter = decodeFilter(hint, session, columns);
      } catch (RuntimeException e) {
        log.warn(
            e, "Cannot decode a filter of query %s; leaving it to Trino", session.getQueryId());
        loadedFilter = ScanFilter.EMPTY;
      }
    }
    return loadedFilter;
  }

  private ScanFilter decodeFilter(
      byte[] encodedHint, ConnectorSession session, List<ColumnHandle> columns) {
    FilterHint hint = HintDecoder.decodeHint(encodedHint, context.getTypeManager()::getType);
    Map<String, ColumnHandle> columnsByVariable = new HashMap<>();
    for (ColumnHandle column : columns) {
      String columnId = columnIds.apply(column);
      hint.columnIdsByVariable()
          .forEach((variable, id) -> {
            if (id.equals(columnId)) {
              columnsByVariable.put(variable, column);
            }
          });
    }
    ExpressionSettings settings =
        new ExpressionSettings(context.getSpiVersion(), session, context.getExpressionEvaluator());
    return new ScanFilter(
        hint.conjuncts().stream()
            .map(conjunct -> new PreparedConjunct(conjunct, settings))
            .toList(),
        hint.hasOpaqueTail(),
        columnsByVariable);
  }
}
