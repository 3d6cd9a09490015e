package io.nearside.tests.trino;

import static io.nearside.tests.trino.ExpressionValues.formatLiteral;
import static io.nearside.tests.trino.RandomTable.pickRandom;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Generates predicates on the columns of {@link ExpressionTable}. */
final class RandomExpressions {
  private static final List<String> REGEX_ATOMS =
      List.of(
          "a",
          "b",
          "k",
          "s",
          "i",
          "error",
          "é",
          "ß",
          "😀",
          ".",
          ".",
          "\\d",
          "\\D",
          "\\w",
          "\\W",
          "\\s",
          "\\S",
          "[a-k]",
          "[^a-z]",
          "[\\d_]",
          "\\p{L}",
          "\\p{Lu}",
          "[[:alpha:]]",
          "\\.",
          "\\$",
          "\\n",
          "\\h",
          "(a|ab)",
          "(?:0|42|)");
  private static final List<String> REGEX_ASSERTIONS =
      List.of("^", "$", "\\b", "\\B", "\\A", "\\z", "\\Z", "(?=a)");

  private final Random random;
  private final ExpressionValues values;
  private final List<Supplier<String>> atomGenerators =
      List.of(
          this::generateLike,
          this::generateLike,
          this::generateRegexpLike,
          this::generateRegexpLike,
          this::generateStringTest,
          this::generateJsonTest,
          this::generateUrlTest,
          this::generateCollectionTest,
          this::generateNumberTest,
          this::generateDateTest);

  RandomExpressions(Random random) {
    this.random = random;
    values = new ExpressionValues(random);
  }

  /**
   * Returns one predicate of each kind, and as many combinations of them. None should raise an
   * error.
   */
  List<String> generatePredicates() {
    return Stream.concat(
            atomGenerators.stream().map(generator -> negateRandomly(generator.get())),
            Stream.generate(() -> generateTree(2)).limit(atomGenerators.size()))
        .toList();
  }

  /**
   * Returns predicates that raise an error on some rows, unless another operand excludes those rows
   * first. Each has one operand that can fail, so its error does not depend on the order of rows.
   */
  List<String> generateFailingPredicates() {
    return Stream.of(
            "small / divisor > 1",
            "large * 2 + 1 < 0",
            "CAST(large AS integer) = 7",
            "CAST(ratio AS bigint) = 3",
            "CAST(word AS integer) = 42",
            "CAST(json_extract_scalar(json, '$.a') AS bigint) = 1",
            "labels['k'] LIKE 'a%'",
            "tags[2] = 'a'",
            "split_part(text, ' ', divisor) = 'a'",
            "from_base(word, 10) = 7",
            "substr(invalid_text, 2, 2) LIKE '_a%'",
            "strpos(lower(trim(invalid_text)), 'a') = 2")
        .map(failing -> {
          String other = pickOneOf(generateLike(), "mod(id, 5000) = 17", "text LIKE '%absent%'");
          String operator = pickOneOf(" AND ", " AND ", " OR ");
          return random.nextBoolean() ? failing + operator + other : other + operator + failing;
        })
        .toList();
  }

  private String generateTree(int depth) {
    if (depth == 0 || (depth == 1 && random.nextBoolean())) {
      return negateRandomly(pickRandom(random, atomGenerators).get());
    }
    return negateRandomly(
        "(%s %s %s)"
            .formatted(generateTree(depth - 1), pickOneOf("AND", "OR"), generateTree(depth - 1)));
  }

  private String negateRandomly(String predicate) {
    return switch (random.nextInt(10)) {
      case 0, 1, 2, 3 -> "NOT (%s)".formatted(predicate);
      case 4 -> "(%s) IS NULL".formatted(predicate);
      default -> predicate;
    };
  }

  private String generateString() {
    String operand =
        pickOneOf(
            "text",
            "text",
            "text",
            "text",
            "word",
            "word",
            "long_text",
            "detail.name",
            "element_at(labels, 'a')",
            "labels['always']",
            "element_at(tags, -1)");
    for (int depth = random.nextInt(3); depth > 0; depth--) {
      operand =
          pickOneOf(
                  "lower(%s)",
                  "lower(%s)",
                  "upper(%s)",
                  "trim(%s)",
                  "ltrim(%s)",
                  "rtrim(%s)",
                  "trim(%s, 'a é')",
                  "substr(%s, 2)",
                  "substr(%s, -3)",
                  "substr(%s, 2, 3)",
                  "substr(%s, 0)",
                  "substr(%s, -2, 1)",
                  "split_part(%s, ' ', 2)",
                  "split_part(%s, 'a', 1)",
                  "split_part(%s, '', 2)",
                  "coalesce(%s, 'a')",
                  "CAST(%s AS varchar(2))",
                  "reverse(%s)",
                  "regexp_extract(%s, '[a-k]+')")
              .formatted(operand);
    }
    return operand;
  }

  private String generateLike() {
    boolean hasEscape = random.nextInt(3) == 0;
    Supplier<String> part =
        () -> {
          String token = values.generateToken(false);
          return pickOneOf("%", "_", hasEscape ? token.replaceAll("[%_\\\\]", "\\\\$0") : token);
        };
    String pattern = pickOneOf("%", "%", "") + repeatRandomly(4, part) + pickOneOf("%", "%", "");
    return "%s LIKE %s%s"
        .formatted(
            random.nextInt(10) == 0 ? "invalid_text" : generateString(),
            formatLiteral(pattern),
            hasEscape ? " ESCAPE '\\'" : "");
  }

  private String generateRegexpLike() {
    Supplier<String> part =
        () ->
            random.nextInt(4) == 0
                ? pickRandom(random, REGEX_ASSERTIONS)
                : pickRandom(random, REGEX_ATOMS)
                    + pickOneOf("", "", "", "", "+", "?", "{2}", "+?", "{1,2}");
    String pattern =
        pickOneOf("", "", "", "(?i)", "(?i)", "(?m)", "(?s)")
            + repeatRandomly(3, part)
            + pickOneOf("", "", "$");
    return "regexp_like(%s, %s)".formatted(generateString(), formatLiteral(pattern));
  }

  private String generateStringTest() {
    String token = formatLiteral(values.generateToken(false));
    return switch (random.nextInt(6)) {
      case 0 -> "starts_with(%s, %s)".formatted(generateString(), token);
      case 1 -> generateComparison("strpos(%s, %s)".formatted(generateString(), token), "2");
      case 2 -> generateComparison("length(%s)".formatted(generateString()), "3");
      case 3 ->
          "%s IN (%s, '', 'a', 'error'%s)"
              .formatted(generateString(), token, pickOneOf("", ", NULL"));
      case 4 -> generateComparison(generateString(), token);
      default -> generateComparison(generateString(), generateString());
    };
  }

  private String generateJsonTest() {
    return generateValueTest(
        "json_extract_scalar(json, '%s')"
            .formatted(pickRandom(random, ExpressionValues.JSON_PATHS)),
        ExpressionValues.JSON_RESULTS);
  }

  private String generateUrlTest() {
    String part =
        pickOneOf(
            "protocol", "host", "path", "query", "fragment", "parameter", "parameter", "port");
    return switch (part) {
      case "port" -> generateComparison("url_extract_port(url)", "80");
      case "parameter" ->
          generateValueTest("url_extract_parameter(url, 'q')", ExpressionValues.URL_PARTS);
      default ->
          generateValueTest("url_extract_%s(url)".formatted(part), ExpressionValues.URL_PARTS);
    };
  }

  private String generateValueTest(String operand, List<String> candidates) {
    String literal = formatLiteral(pickRandom(random, candidates));
    return switch (random.nextInt(4)) {
      case 0 -> operand + " IS NULL";
      case 1 -> generateComparison(operand, literal);
      default ->
          "%s IN (%s, %s)"
              .formatted(operand, literal, formatLiteral(pickRandom(random, candidates)));
    };
  }

  private String generateCollectionTest() {
    return pickOneOf(
        "contains(tags, '%s')".formatted(pickOneOf("a", "k", "error")),
        "contains(numbers, %s)".formatted(pickOneOf("7", "0", "small")),
        generateComparison(
            "cardinality(%s)".formatted(pickOneOf("tags", "labels", "numbers")), "2"),
        generateComparison(
            "element_at(numbers, %s)".formatted(pickOneOf("1", "2", "-1", "-3")), "divisor"),
        "element_at(labels, '%s') IS NULL".formatted(pickOneOf("a", "absent")),
        "(detail IS NULL OR detail.code > divisor)");
  }

  private String generateNumberTest() {
    return random.nextInt(4) == 0
        ? "%s BETWEEN %s AND %s".formatted(generateNumber(1), generateNumber(0), generateNumber(0))
        : generateComparison(generateNumber(2), generateNumber(1));
  }

  private String generateNumber(int depth) {
    if (depth == 0 || random.nextInt(3) == 0) {
      return pickOneOf(
          "small",
          "small",
          "divisor",
          "ratio",
          "real_ratio",
          "price",
          "detail.code",
          "2",
          "0.5",
          "25e-1");
    }
    return pickOneOf(
        "(%s %s %s)"
            .formatted(
                generateNumber(depth - 1), pickOneOf("+", "-", "*"), generateNumber(depth - 1)),
        "(%s %s %s)"
            .formatted(generateNumber(depth - 1), pickOneOf("/", "%"), pickOneOf("2", "-3")),
        "CAST(%s AS %s)".formatted(generateNumber(depth - 1), pickOneOf("double", "real")),
        "CAST(%s AS bigint)".formatted(pickOneOf("price", "small * 5e-1")),
        "CAST(large AS double)",
        "abs(%s)".formatted(generateNumber(depth - 1)),
        "-(%s)".formatted(generateNumber(depth - 1)));
  }

  private String generateDateTest() {
    String timestamp = "TIMESTAMP '%s'".formatted(pickRandom(random, ExpressionTable.TIMESTAMPS));
    String dateField =
        pickOneOf("year", "quarter", "month", "week", "day", "day_of_week", "day_of_year");
    String timeField = pickOneOf(dateField, "hour", "minute", "second");
    String unit = pickOneOf("day", "week", "month", "year");
    return switch (random.nextInt(6)) {
      case 0 ->
          generateComparison(dateField + "(day) + small", "%s(%s)".formatted(dateField, timestamp));
      case 1 ->
          generateComparison(
              timeField + "(created) - small", "%s(%s)".formatted(timeField, timestamp));
      case 2 ->
          generateComparison("date_trunc('%s', created)".formatted(pickOneOf(unit, "hour")), "day");
      case 3 -> generateComparison("date_add('%s', small, created)".formatted(unit), timestamp);
      case 4 ->
          generateComparison("date_diff('%s', created, %s)".formatted(unit, timestamp), "small");
      default -> generateComparison("CAST(created + INTERVAL '1' HOUR AS date)", "day");
    };
  }

  private String generateComparison(String left, String right) {
    return String.join(
        " ", left, pickOneOf("=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"), right);
  }

  private String repeatRandomly(int maxCount, Supplier<String> generator) {
    return Stream.generate(generator).limit(1L + random.nextInt(maxCount)).collect(joining());
  }

  private String pickOneOf(String... choices) {
    return pickRandom(random, List.of(choices));
  }
}
