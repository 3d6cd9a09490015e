package io.nearside.tests.trino;

import static io.nearside.tests.trino.RandomTable.pickRandom;
import static java.util.stream.Collectors.joining;

import io.nearside.tests.trino.RandomTable.Operand;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Generates predicates that Trino pushes down, mostly with literals that occur in the table. */
final class RandomPredicates {
  private final Random random;
  private final Operand operand;

  private RandomPredicates(Random random, Operand operand) {
    this.random = random;
    this.operand = operand;
  }

  /** Returns one predicate on {@code operand} for each template. */
  static List<String> generateAll(Operand operand, Random random) {
    return new RandomPredicates(random, operand)
        .generateTemplates().stream()
            .map(template -> "(" + template.replace("@", operand.path()) + ")")
            .toList();
  }

  private List<String> generateTemplates() {
    List<String> templates =
        new ArrayList<>(
            List.of(
                "@ = " + generateLiteral(),
                "@ <> " + generateLiteral(),
                pickRandom(random, List.of("@ < ", "@ <= ")) + generateLiteral(),
                pickRandom(random, List.of("@ > ", "@ >= ")) + generateLiteral(),
                "@ BETWEEN least(%1$s) AND greatest(%1$s)".formatted(generateLiterals(2)),
                "@ IN (%s)".formatted(joinEdgeValues(_ -> true)),
                // Each edge value is an exclusive bound, next to a value that must match.
                "@ NOT IN (%s)".formatted(joinEdgeValues(index -> index % 2 == 0)),
                "@ NOT IN (%s)".formatted(joinEdgeValues(index -> index % 2 == 1)),
                "@ IN (%s)".formatted(generateLiterals(40)),
                pickRandom(random, List.of("@ IS NULL", "@ IS NOT NULL")),
                "@ IS NULL OR @ < %s OR @ IN (%s)"
                    .formatted(generateLiteral(), generateLiterals(2))));
    if (operand.type().isText()) {
      templates.add("@ LIKE '%s%%'".formatted(pickRandom(random, List.of("a", "a ", "é", "語-"))));
    }
    return templates;
  }

  /** Omits NaN, because Trino does not push down a list that contains it. */
  private String joinEdgeValues(IntPredicate indexFilter) {
    List<String> edgeValues = operand.type().getEdgeValues();
    return IntStream.range(0, edgeValues.size())
        .filter(indexFilter)
        .mapToObj(edgeValues::get)
        .filter(edgeValue -> !edgeValue.contains("NaN"))
        .collect(joining(", "));
  }

  private String generateLiterals(int count) {
    return Stream.generate(this::generateLiteral).limit(count).collect(joining(", "));
  }

  private String generateLiteral() {
    return random.nextBoolean()
        ? pickRandom(random, operand.type().getEdgeValues())
        : operand.regularValueGenerator().apply("BIGINT '%d'".formatted(random.nextInt(100)));
  }
}
