package io.nearside.trino.system;

import static io.nearside.trino.system.TableFunctionArguments.createOptionalArgument;
import static io.nearside.trino.system.TableFunctionArguments.getString;
import static io.trino.spi.StandardErrorCode.INVALID_ARGUMENTS;
import static io.trino.spi.function.table.TableFunctionProcessorState.Finished.FINISHED;
import static io.trino.spi.type.VarcharType.VARCHAR;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.stats.SystemTableRequest;
import io.nearside.bridge.stats.SystemTables;
import io.nearside.trino.catalog.TableFormat;
import io.nearside.trino.catalog.TableNames;
import io.trino.spi.Node;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.ConnectorViewDefinition;
import io.trino.spi.connector.FixedSplitSource;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.function.table.AbstractConnectorTableFunction;
import io.trino.spi.function.table.Argument;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.TableFunctionAnalysis;
import io.trino.spi.function.table.TableFunctionProcessorState;
import io.trino.spi.function.table.TableFunctionProcessorState.Processed;
import io.trino.spi.function.table.TableFunctionSplitProcessor;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table function that returns the rows of a native system table, limited to the tables that the
 * user may see.
 *
 * <p>Trino passes the access control to a function's analysis, but not to a system table. A report
 * is therefore a function, with a view of the same name that selects from it.
 */
public final class ReportFunction extends AbstractConnectorTableFunction {
  private final ReportDefinition definition;
  private final TableFormat format;
  private final SystemTables systemTables;
  private final ConnectorContext context;
  private final ResultSchema resultSchema;

  /**
   * One invocation of a report.
   *
   * @param visibleTableHashes the {@link TableKey} hashes of the tables that the user may see
   * @param options the arguments that are not null, by name
   */
  public record Handle(
      @JsonProperty("name") String name,
      @JsonProperty("visible") List<Long> visibleTableHashes,
      @JsonProperty("options") Map<String, String> options)
      implements ConnectorTableFunctionHandle {}

  ReportFunction(
      ReportDefinition definition,
      TableFormat format,
      SystemTables systemTables,
      ConnectorContext context) {
    ResultSchema resultSchema = ResultSchema.of(systemTables, definition.tableId());
    super(
        SqlNames.SYSTEM_SCHEMA,
        definition.name(),
        definition.optionNames().stream()
            .map(name -> createOptionalArgument(name, VARCHAR, null))
            .toList(),
        resultSchema.toReturnType(),
        definition.description());
    this.definition = definition;
    this.format = format;
    this.systemTables = systemTables;
    this.context = context;
    this.resultSchema = resultSchema;
  }

  @Override
  public TableFunctionAnalysis analyze(
      ConnectorSession session,
      ConnectorTransactionHandle transaction,
      Map<String, Argument> arguments,
      ConnectorAccessControl accessControl) {
    List<SchemaTableName> tableNames =
        definition.describesTables()
            ? format
                .getDelegate()
                .getMetadata(session, transaction)
                .listTables(session, Optional.empty())
            : List.of();
    List<Long> visibleTableHashes =
        accessControl.filterTables(null, Set.copyOf(tableNames)).stream()
            .map(tableName -> TableNames.toTableKey(tableName).getHash())
            .toList();
    Map<String, String> options = new HashMap<>();
    for (String name : definition.optionNames()) {
      Optional.ofNullable(getString(arguments, name)).ifPresent(value -> options.put(name, value));
    }
    return TableFunctionAnalysis.builder()
        .handle(new Handle(getName(), visibleTableHashes, options))
        .build();
  }

  SchemaTableName getViewName() {
    return new SchemaTableName(getSchema(), getName());
  }

  /**
   * The view runs as its invoker, so that the function sees the access control of the querying
   * user.
   */
  ConnectorViewDefinition createView(String catalogName) {
    return new ConnectorViewDefinition(
        "SELECT * FROM TABLE(%s.%s())"
            .formatted(SqlNames.quoteIdentifier(catalogName), getViewName()),
        Optional.of(catalogName),
        Optional.of(getSchema()),
        resultSchema.columns().stream()
            .map(column ->
                new ConnectorViewDefinition.ViewColumn(
                    column.getName(), column.getType().getTypeId(), Optional.empty()))
            .toList(),
        Optional.of(getDescription()),
        Optional.empty(),
        true,
        List.of());
  }

  ConnectorSplitSource createSplitSource() {
    Set<Node> nodes =
        definition.runsOnAllNodes()
            ? context.getNodeManager().getAllNodes()
            : Set.of(context.getCurrentNode());
    return new FixedSplitSource(
        nodes.stream().map(node -> new NodeSplit(getName(), node.getHostAndPort(), 0)).toList());
  }

  TableFunctionSplitProcessor createProcessor(Handle handle) {
    Iterator<TableFunctionProcessorState> states =
        List.<TableFunctionProcessorState>of(
                Processed.produced(resultSchema.toPage(readRows(handle))), FINISHED)
            .iterator();
    return states::next;
  }

  private List<List<@Nullable Object>> readRows(Handle handle) {
    try {
      return systemTables.readRows(
          new SystemTableRequest(definition.tableId())
              .setVisibleTables(handle.visibleTableHashes())
              .setScorer(handle.options().get(ReportDefinition.SCORER_OPTION))
              .setCapacity(handle.options().get(ReportDefinition.CAPACITY_OPTION)));
    } catch (IllegalArgumentException e) {
      throw new TrinoException(INVALID_ARGUMENTS, e.getMessage(), e);
    }
  }
}
