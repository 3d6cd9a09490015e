package io.nearside.tests.trino;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;

/**
 * A random schema, and the SQL that generates its rows. Each value is a function of a seed, which
 * is a small number derived from the row's ID. The lowest seeds produce a type's edge values, and
 * equal seeds produce equal values.
 */
final class RandomTable {
  /** Exceeds the number of edge values of every type. */
  private static final int EDGE_VALUE_ROW_COUNT = 32;

  /** A scalar column or a dereferenced scalar field, which a pushed-down predicate can test. */
  record Operand(String path, ScalarType type, UnaryOperator<String> regularValueGenerator) {}

  private record ValueGenerator(String type, UnaryOperator<String> expression) {}

  private enum Nesting {
    ARRAY,
    MAP,
    ROW
  }

  private final Random random;
  private final List<ScalarType> types;
  private final List<String> expressions = new ArrayList<>();
  private final List<String> columns = new ArrayList<>();
  private final List<String> nestedColumns = new ArrayList<>();
  private final List<Operand> operands = new ArrayList<>();

  /**
   * Creates a column for each of {@code types}, and an array, a map and a row column that nest
   * them. Three consecutive values of {@code variant} cover every pair of nested container types.
   */
  RandomTable(Random random, List<ScalarType> types, int variant) {
    this.random = random;
    this.types = types;
    for (ScalarType type : types) {
      addColumn(generateScalar(type, getNextColumnName()));
    }
    Nesting[] nestings = Nesting.values();
    for (int outer = 0; outer < nestings.length; outer++) {
      Nesting inner = nestings[(outer + variant) % nestings.length];
      nestedColumns.add(getNextColumnName());
      addColumn(generateNested(List.of(nestings[outer], inner), getNextColumnName()));
    }
  }

  /** Returns the query that generates the rows, with {@code id} as the first column. */
  String buildQuery(int rowCount) {
    return "SELECT id, %s FROM %s"
        .formatted(String.join(", ", expressions), SharedCluster.generateIds(rowCount));
  }

  List<String> getColumns() {
    return columns;
  }

  List<String> getNestedColumns() {
    return nestedColumns;
  }

  List<Operand> getOperands() {
    return operands;
  }

  static <T> T pickRandom(Random random, List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String getNextColumnName() {
    return "c" + columns.size();
  }

  /** Varies run lengths and cardinality, so that writers and the cache use different encodings. */
  private void addColumn(ValueGenerator values) {
    String seed =
        "IF(id < %d, id, id / %d %% %d)"
            .formatted(
                EDGE_VALUE_ROW_COUNT,
                pickRandom(random, List.of(1, 1, 7, 1500)),
                pickRandom(random, List.of(60, 300, 100_000)));
    expressions.add(values.expression().apply(seed) + " AS " + getNextColumnName());
    columns.add(getNextColumnName());
  }

  /** {@code path} is empty inside an array or a map, whose elements cannot be dereferenced. */
  private ValueGenerator generateScalar(ScalarType type, String path) {
    UnaryOperator<String> number =
        random.nextInt(4) == 0 ? seed -> "(" + seed + " - 50)" : newHashFunction();
    UnaryOperator<String> regularValue = seed -> type.formatRegularValue(number.apply(seed));
    if (!path.isEmpty()) {
      operands.add(new Operand(path, type, regularValue));
    }
    UnaryOperator<String> nullable =
        withNulls(type.name(), regularValue, List.of(0, 1, 1, 6)).expression();
    String edgeValues = String.join(", ", type.getEdgeValues());
    return new ValueGenerator(
        type.name(),
        seed ->
            "coalesce(element_at(ARRAY[%s], %s + 1), %s)"
                .formatted(edgeValues, seed, nullable.apply(seed)));
  }

  private ValueGenerator generateNested(List<Nesting> nestings, String path) {
    if (nestings.isEmpty()) {
      return generateScalar(pickRandom(random, types), path);
    }
    List<Nesting> inner = nestings.subList(1, nestings.size());
    ValueGenerator values =
        switch (nestings.getFirst()) {
          case ARRAY -> generateArray(generateNested(inner, ""), "e" + inner.size());
          case MAP -> generateMap(generateArray(generateNested(inner, ""), "e" + inner.size()));
          case ROW ->
              generateRow(
                  generateNested(List.of(), getFieldPath(path, "x")),
                  generateNested(inner, getFieldPath(path, "y")));
        };
    return withNulls(values.type(), values.expression(), List.of(1, 2));
  }

  private ValueGenerator generateArray(ValueGenerator element, String variable) {
    UnaryOperator<String> length = newHashFunction();
    return new ValueGenerator(
        "array(%s)".formatted(element.type()),
        seed ->
            "transform(slice(ARRAY[0, 1, 2], 1, abs(%s) %% 4), %s -> %s)"
                .formatted(
                    length.apply(seed),
                    variable,
                    element.expression().apply("(%s * 3 + %s)".formatted(seed, variable))));
  }

  private ValueGenerator generateMap(ValueGenerator array) {
    ScalarType key = pickRandom(random, List.of(ScalarType.INTEGER, ScalarType.VARCHAR));
    String keys = key.getEdgeValues().stream().limit(3).collect(joining(", "));
    return new ValueGenerator(
        array.type().replaceFirst("array\\(", "map(" + key.name() + ", "),
        seed ->
            "transform(ARRAY[%s], items -> map(slice(ARRAY[%s], 1, cardinality(items)), items))[1]"
                .formatted(array.expression().apply(seed), keys));
  }

  private static ValueGenerator generateRow(ValueGenerator x, ValueGenerator y) {
    return new ValueGenerator(
        "row(x %s, y %s)".formatted(x.type(), y.type()),
        seed -> "ROW(%s, %s)".formatted(x.expression().apply(seed), y.expression().apply(seed)));
  }

  private static String getFieldPath(String path, String name) {
    return path.isEmpty() ? path : path + "." + name;
  }

  private ValueGenerator withNulls(
      String type, UnaryOperator<String> value, List<Integer> nullEighthsChoices) {
    UnaryOperator<String> nullHash = newHashFunction();
    int nullEighths = pickRandom(random, nullEighthsChoices);
    return new ValueGenerator(
        type,
        seed ->
            "CAST(IF(abs(%s) %% 8 >= %d, %s) AS %s)"
                .formatted(nullHash.apply(seed), nullEighths, value.apply(seed), type));
  }

  /** Returns a new salted hash from seeds to numbers between -2^30 and 2^30. */
  private UnaryOperator<String> newHashFunction() {
    int salt = random.nextInt(1 << 30);
    return seed ->
        "(from_big_endian_64(xxhash64(to_big_endian_64(%s + %d))) %% 1073741824)"
            .formatted(seed, salt);
  }
}
