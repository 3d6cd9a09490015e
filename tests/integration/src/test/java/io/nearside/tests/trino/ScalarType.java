package io.nearside.tests.trino;

import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;

/**
 * A Hive type, and the SQL for its values.
 *
 * @param formula an expression that derives a regular value from {@code #}, a bigint between -2^30
 *     and 2^30
 * @param edgeLiterals the values that are most likely to expose an encoding or ordering bug
 */
record ScalarType(String name, String formula, List<String> edgeLiterals) {
  private static final String WORD = "substr('aé語😀', 1 + abs(#) % 5, 1) || to_base(#, 36)";
  // U+FFFD sorts before the emoji in UTF-8, and after it in UTF-16. A char value is padded with
  // spaces, so a value that continues with a control character sorts before its own prefix.
  private static final List<String> WORDS =
      List.of(
          "",
          "a",
          "é",
          " ",
          "a ",
          "a\0",
          "a\t",
          "a\t ",
          "a b",
          "a!",
          "ab",
          "\t",
          "\177",
          "\uFFFD",
          "😀",
          "aaaaaaaa",
          "aaaaaaaab");

  static final ScalarType INTEGER = of("integer", "#", "-2147483648", "2147483647", "0", "-1");
  static final ScalarType VARCHAR = of("varchar", WORD, WORDS.toArray(String[]::new));

  /** Every type except timestamp, whose precision is a session property. */
  static final List<ScalarType> ALL =
      List.of(
          of("boolean", "# % 2 = 0", "true", "false"),
          of("tinyint", "# % 128", "-128", "127", "0", "-1"),
          of("smallint", "# % 32768", "-32768", "32767", "0", "-1"),
          INTEGER,
          of(
              "bigint",
              "# * 4294967311",
              "-9223372036854775808",
              "9223372036854775807",
              "0",
              "-1",
              "9007199254740993"),
          floatingPoint("real", "3.4028235e38", "1.4e-45"),
          floatingPoint("double", "1.7976931348623157e308", "4.9e-324"),
          of("decimal(7, 2)", "# % 10000000 * 0.01", "-99999.99", "99999.99", "0", "-0.01"),
          of("decimal(18, 0)", "#", "-" + "9".repeat(18), "9".repeat(18), "0", "-1"),
          longDecimal(38, 0),
          longDecimal(22, 2),
          of(
              "date",
              "date_add('day', # % 100000, DATE '1970-01-01')",
              "0001-01-01",
              "9999-12-31",
              "1970-01-01",
              "1969-12-31",
              "1582-10-04"),
          VARCHAR,
          new ScalarType("varchar(4)", WORD, quoteAll(WORDS)),
          new ScalarType("char(9)", WORD, quoteAll(WORDS)),
          new ScalarType(
              "varbinary",
              "substr(to_big_endian_64(#), 1 + abs(#) % 9)",
              List.of("X''", "X'00'", "X'0000'", "X'7F'", "X'80'", "X'FF'", "X'FF00'", "X'FFFF'")));

  static ScalarType timestamp(int precision) {
    return of(
        "timestamp(%d)".formatted(precision),
        "date_add('second', #, TIMESTAMP '1970-01-01 00:00:00.123456789')",
        "1970-01-01 00:00:00",
        "1970-01-01 00:00:00.000000001",
        "1970-01-01 00:00:00.000001",
        "1970-01-01 00:00:00.001",
        "1969-12-31 23:59:58.999999999",
        "1969-12-31 23:59:58.999999001",
        "1969-12-31 23:59:58.999",
        "1677-09-21 00:12:43.145224191",
        "2262-04-11 23:47:16.854775808",
        "0001-01-01 00:00:00",
        "9999-12-31 23:59:59.999");
  }

  String formatRegularValue(String number) {
    return formatCast(formula.replace("#", number));
  }

  List<String> getEdgeValues() {
    return edgeLiterals.stream().map(this::formatCast).toList();
  }

  boolean isText() {
    return formula.equals(WORD);
  }

  private String formatCast(String value) {
    return "CAST(%s AS %s)".formatted(value, name);
  }

  private static ScalarType floatingPoint(String name, String largest, String smallest) {
    return of(
        name,
        "# / 8e0",
        "NaN",
        "0.0",
        "-0.0",
        "Infinity",
        "-Infinity",
        largest,
        "-" + largest,
        smallest,
        "-" + smallest);
  }

  /** Returns a decimal type with unscaled values on both sides of the 64-bit limit. */
  private static ScalarType longDecimal(int precision, int scale) {
    List<String> magnitudes =
        List.of(
            "0",
            "1",
            "9223372036854775807",
            "9223372036854775808",
            "9223372036854775809",
            "18446744073709551616",
            "9".repeat(precision));
    return of(
        "decimal(%d, %d)".formatted(precision, scale),
        "# * DECIMAL '%s'".formatted(applyScale("17179869184", scale)),
        Stream.of("", "-")
            .flatMap(sign -> magnitudes.stream().map(digits -> applyScale(sign + digits, scale)))
            .distinct()
            .toArray(String[]::new));
  }

  private static String applyScale(String digits, int scale) {
    return new BigDecimal(digits).movePointLeft(scale).toPlainString();
  }

  private static ScalarType of(String name, String formula, String... edgeLiterals) {
    return new ScalarType(name, formula, quoteAll(List.of(edgeLiterals)));
  }

  private static List<String> quoteAll(List<String> texts) {
    return texts.stream().map(text -> "'" + text + "'").toList();
  }
}
