package io.nearside.trino.system;

import io.nearside.bridge.stats.SystemTableId;
import java.util.List;

/**
 * Defines one {@link ReportFunction}.
 *
 * @param optionNames the names of its arguments, which are optional strings
 * @param runsOnAllNodes if false, only the coordinator returns rows
 * @param describesTables whether each row is about one table, and is subject to access control
 */
record ReportDefinition(
    String name,
    String description,
    SystemTableId tableId,
    List<String> optionNames,
    boolean runsOnAllNodes,
    boolean describesTables) {
  static final String SCORER_OPTION = "SCORER";
  static final String CAPACITY_OPTION = "CAPACITY";

  static final List<ReportDefinition> ALL =
      List.of(
          new ReportDefinition(
              "cache_tables",
              "Cache usage of each table on each node",
              SystemTableId.TABLES,
              List.of(),
              /* runsOnAllNodes= */ true,
              /* describesTables= */ true),
          new ReportDefinition(
              "cache_advice",
              "The advisor's recommendation for each table, in descending order of score",
              SystemTableId.ADVICE,
              List.of(SCORER_OPTION, CAPACITY_OPTION),
              /* runsOnAllNodes= */ false,
              /* describesTables= */ true),
          new ReportDefinition(
              "cache_sizing",
              "Estimated hit rates for smaller and larger cache capacities",
              SystemTableId.SIZING,
              List.of(CAPACITY_OPTION),
              /* runsOnAllNodes= */ false,
              /* describesTables= */ false));
}
