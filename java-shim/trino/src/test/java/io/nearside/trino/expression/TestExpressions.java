package io.nearside.trino.expression;

import static io.airlift.slice.Slices.utf8Slice;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FunctionName;
import io.trino.spi.expression.Variable;
import java.util.List;

/** Builds expressions as the planner passes them to a connector. */
final class TestExpressions {
  static final Variable MESSAGE = new Variable("message", VARCHAR);
  static final Variable LEVEL = new Variable("level", VARCHAR);

  private TestExpressions() {}

  static Call createPredicate(String functionName, ConnectorExpression... arguments) {
    return new Call(BOOLEAN, new FunctionName(functionName), List.of(arguments));
  }

  static Call createLike(ConnectorExpression value, String pattern) {
    return createPredicate("$like", value, createString(pattern));
  }

  static Constant createString(String value) {
    return new Constant(utf8Slice(value), VARCHAR);
  }
}
