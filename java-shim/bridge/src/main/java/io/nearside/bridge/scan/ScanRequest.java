package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one query reads from one split. */
public final class ScanRequest {
  private final Protocol.ScanRequest.Builder request;
  private @Nullable EvaluatorCallback evaluator;

  /**
   * Describes a scan of the row groups that start between the file offsets {@code start} and {@code
   * end}.
   *
   * @param decodingSettings every setting that affects how the file is decoded; they are hashed
   *     into stored keys
   * @param filtersByColumn the static predicate, by index into {@code columns}
   */
  public ScanRequest(
      String queryId,
      long start,
      long end,
      List<String> decodingSettings,
      ReaderLimits limits,
      List<Column> columns,
      Map<Integer, ColumnFilter> filtersByColumn) {
    request =
        Protocol.ScanRequest.newBuilder()
            .setQueryId(queryId)
            .setStart(start)
            .setEnd(end)
            .addAllDecodingSettings(decodingSettings)
            .setLimits(limits.message)
            .setFilters(ColumnFilter.toMessage(filtersByColumn));
    columns.forEach(column -> request.addColumns(column.message));
  }

  /**
   * Adds the conjuncts of the engine's filter, in the order in which the engine evaluates them. The
   * scan may return rows that do not pass them.
   */
  public void addConjuncts(List<Conjunct> conjuncts, ConjunctEvaluator conjunctEvaluator) {
    conjuncts.forEach(conjunct -> request.addConjuncts(conjunct.message));
    evaluator = new EvaluatorCallback(conjunctEvaluator);
  }

  byte[] toByteArray() {
    return request.build().toByteArray();
  }

  @Nullable EvaluatorCallback getEvaluator() {
    return evaluator;
  }

  /** One column that the scan reads. */
  public static final class Column {
    private final Protocol.ScanRequest.Column message;

    /**
     * Describes one column.
     *
     * @param keyParts everything about the column that affects its values; it is hashed into stored
     *     keys
     * @param hasUntestableDomain whether the reader prunes by a domain that no filter can express
     */
    public Column(List<String> keyParts, List<Leaf> leaves, boolean hasUntestableDomain) {
      Protocol.ScanRequest.Column.Builder column =
          Protocol.ScanRequest.Column.newBuilder()
              .addAllKeyParts(keyParts)
              .setHasUntestableDomain(hasUntestableDomain);
      leaves.forEach(leaf -> column.addLeaves(leaf.message));
      message = column.build();
    }
  }
}
