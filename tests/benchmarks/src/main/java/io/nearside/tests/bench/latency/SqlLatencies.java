package io.nearside.tests.bench.latency;

import io.nearside.tests.bench.Workload;
import java.util.List;
import java.util.function.Consumer;

/** Times the system tables and the invalidation procedure, in Trino or PrestoDB. */
public final class SqlLatencies {
  public static final String PROCEDURES_SECTION = "Procedures";

  private final LatencyReport report;
  private final int runCount;
  private final Consumer<String> nearsideExecutor;
  private final Consumer<String> baselineExecutor;

  /** The executors run one statement, in Nearside's catalog and in the baseline's catalog. */
  public SqlLatencies(
      LatencyReport report,
      int runCount,
      Consumer<String> nearsideExecutor,
      Consumer<String> baselineExecutor) {
    this.report = report;
    this.runCount = runCount;
    this.nearsideExecutor = nearsideExecutor;
    this.baselineExecutor = baselineExecutor;
  }

  /**
   * Compares a full read of each of {@code systemTables} with one of the engine's {@code
   * baselineTable}.
   */
  public void measureSystemTables(String input, List<String> systemTables, String baselineTable)
      throws Exception {
    for (String table : systemTables) {
      report.compareOperations(
          new Workload("System tables", table, input),
          runCount,
          () -> nearsideExecutor.accept("SELECT * FROM system." + table),
          baselineTable,
          () -> baselineExecutor.accept("SELECT * FROM " + baselineTable));
    }
  }

  public void measureInvalidation(String input, String schema, String table) throws Exception {
    report.measureOperation(
        new Workload(PROCEDURES_SECTION, "cache_invalidate", input),
        runCount,
        () ->
            nearsideExecutor.accept(
                "CALL system.cache_invalidate('%s', '%s')".formatted(schema, table)));
  }
}
