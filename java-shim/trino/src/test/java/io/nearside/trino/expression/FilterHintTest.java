package io.nearside.trino.expression;

import static io.nearside.trino.expression.TestExpressions.LEVEL;
import static io.nearside.trino.expression.TestExpressions.MESSAGE;
import static io.nearside.trino.expression.TestExpressions.createLike;
import static io.nearside.trino.expression.TestExpressions.createPredicate;
import static io.nearside.trino.expression.TestExpressions.createString;
import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DecimalType.createDecimalType;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.TimestampType.TIMESTAMP_NANOS;
import static io.trino.spi.type.TimestampWithTimeZoneType.TIMESTAMP_TZ_NANOS;
import static io.trino.spi.type.TypeUtils.writeNativeValue;
import static io.trino.spi.type.VarcharType.VARCHAR;
import static org.assertj.core.api.Assertions.assertThat;

import io.trino.plugin.base.expression.ConnectorExpressions;
import io.trino.spi.block.Block;
import io.trino.spi.connector.CatalogSchemaName;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.FunctionName;
import io.trino.spi.expression.Variable;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.RowType;
import io.trino.spi.type.TimeZoneKey;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

final class FilterHintTest {
  private static final Call MESSAGE_LIKE = createLike(MESSAGE, "%timeout%");
  private static final Call LEVEL_LIKE = createLike(LEVEL, "%R%");

  private record Column(String id) implements ColumnHandle {}

  @Test
  void everyNodeAndScalarConstantRoundTrips() {
    Variable row = new Variable("request", RowType.anonymous(List.of(BIGINT, VARCHAR)));
    Call conjunct =
        createPredicate(
            "any_function",
            new FieldDereference(VARCHAR, row, 1),
            createString("größe"),
            new Constant(null, VARCHAR),
            new Constant(true, BOOLEAN),
            new Constant(Long.MIN_VALUE, BIGINT),
            new Constant(-0.0, DOUBLE),
            new Constant(Int128.valueOf(1, 2), createDecimalType(30, 2)),
            new Constant(new LongTimestamp(3, 4000), TIMESTAMP_NANOS),
            new Constant(
                LongTimestampWithTimeZone.fromEpochMillisAndFraction(
                    5, 6000, TimeZoneKey.getTimeZoneKey("Asia/Tokyo")),
                TIMESTAMP_TZ_NANOS));

    assertThat(transferHint(conjunct))
        .contains(new FilterHint(List.of(conjunct), false, Map.of("request", "id of request")));
  }

  @Test
  void arrayConstantRoundTrips() {
    ArrayType type = new ArrayType(BIGINT);
    Constant array = new Constant(writeNativeValue(BIGINT, 7L), type);

    FilterHint hint = transferHint(createPredicate("contains", array, MESSAGE)).orElseThrow();

    Constant decoded = (Constant) hint.conjuncts().getFirst().getChildren().getFirst();
    assertThat(decoded.getValue())
        .isInstanceOfSatisfying(
            Block.class,
            block ->
                assertThat(Expressions.getElements(type, block))
                    .containsExactly(new Constant(7L, BIGINT)));
  }

  @Test
  void domainsAreOmitted() {
    Call domain = createPredicate("$equal", LEVEL, createString("ERROR"));
    Call disjunction = createPredicate("$or", domain, createPredicate("$is_null", MESSAGE));

    assertThat(transferHint(domain)).isEmpty();
    assertHint(transferHint(domain, disjunction), false, disjunction);
  }

  @Test
  void columnThatOnlyTheEngineExpressionReadsGivesNoHint() {
    assertHint(transferHint(List.of(MESSAGE), List.of(MESSAGE_LIKE)), false, MESSAGE_LIKE);
    assertThat(transferHint(List.of(MESSAGE, LEVEL), List.of(MESSAGE_LIKE))).isEmpty();
  }

  @Test
  void catalogFunctionEndsTheHint() {
    FunctionName name = new FunctionName(Optional.of(new CatalogSchemaName("a", "b")), "$is_null");
    Call call = new Call(BOOLEAN, name, List.of(MESSAGE));

    assertHint(transferHint(LEVEL_LIKE, call, MESSAGE_LIKE), true, LEVEL_LIKE);
  }

  @Test
  void oversizedConjunctEndsTheHintOnlyIfItMayFail() {
    String pattern = "x".repeat(FilterHint.MAX_BYTES);
    Call infallible = createLike(MESSAGE, pattern);
    Call fallible = createPredicate("regexp_like", MESSAGE, createString(pattern));

    assertHint(transferHint(infallible, LEVEL_LIKE), false, LEVEL_LIKE);
    assertThat(transferHint(fallible, LEVEL_LIKE)).isEmpty();
  }

  @Test
  void conjunctAboveTheDepthLimitIsOmitted() {
    Call deepest = MESSAGE_LIKE;
    for (int depth = 2; depth < HintEncoder.MAX_DEPTH; depth++) {
      deepest = createPredicate("$not", deepest);
    }

    assertHint(transferHint(deepest), false, deepest);
    assertThat(transferHint(createPredicate("$not", deepest))).isEmpty();
  }

  private static void assertHint(
      Optional<FilterHint> hint, boolean hasOpaqueTail, ConnectorExpression... conjuncts) {
    assertThat(hint.orElseThrow().conjuncts()).containsExactly(conjuncts);
    assertThat(hint.orElseThrow().hasOpaqueTail()).isEqualTo(hasOpaqueTail);
  }

  private static Optional<FilterHint> transferHint(ConnectorExpression... conjuncts) {
    return transferHint(List.of(), List.of(conjuncts));
  }

  /** Encodes a hint as the coordinator does, and decodes it as a worker does. */
  private static Optional<FilterHint> transferHint(
      List<Variable> filterVariables, List<ConnectorExpression> conjuncts) {
    Map<String, ColumnHandle> assignments = new HashMap<>();
    Map<TypeId, Type> types = new HashMap<>(Map.of(BIGINT.getTypeId(), BIGINT));
    for (ConnectorExpression conjunct : conjuncts) {
      Expressions.getVariableNames(conjunct)
          .forEach(name -> assignments.put(name, new Column("id of " + name)));
      Expressions.streamNodes(conjunct)
          .forEach(node -> types.put(node.getType().getTypeId(), node.getType()));
    }
    filterVariables.stream()
        .flatMap(variable -> Expressions.getVariableNames(variable).stream())
        .forEach(name -> assignments.put(name, new Column("id of " + name)));
    List<ConnectorExpression> terms = new ArrayList<>(conjuncts);
    List<ConnectorExpression> arguments = new ArrayList<>(filterVariables);
    arguments.addFirst(createString("opaque"));
    terms.add(new Call(BOOLEAN, new FunctionName("$engine_expression"), arguments));
    Constraint constraint =
        new Constraint(TupleDomain.all(), ConnectorExpressions.and(terms), assignments);
    return FilterHint.encodeConstraint(constraint, column -> ((Column) column).id())
        .map(hint -> HintDecoder.decodeHint(hint, id -> types.getOrDefault(id, BOOLEAN)));
  }
}
