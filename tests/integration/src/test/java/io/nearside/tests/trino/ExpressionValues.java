package io.nearside.tests.trino;

import static io.nearside.tests.trino.RandomTable.pickRandom;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Generates text, JSON and URLs on which implementations of SQL functions tend to differ. */
final class ExpressionValues {
  static final List<String> JSON_PATHS =
      List.of(
          "$",
          "$.a",
          "$.b",
          "$.a.b",
          "$.b.a",
          "$.a[0]",
          "$.a[1]",
          "$[0]",
          "$[1].a",
          "$[\"a b\"]",
          "$.a.0");

  /** Results of {@code json_extract_scalar} on the generated documents. */
  static final List<String> JSON_RESULTS =
      List.of(
          "1", "1.0", "1.50", "1e2", "100", "-0", "0", "x", "", "x\ny", "x/y", "é", "😀", "true",
          "null");

  static final List<String> URL_PARTS =
      List.of(
          "",
          "http",
          "HTTP",
          "example.com",
          "a_b.com",
          "[::1]",
          "/",
          "/a b",
          "/a+b",
          "/é",
          "1",
          "a b",
          "a+b",
          "q=1",
          "top");

  private static final List<String> ASCII_TOKENS =
      List.of(
          "a", "a", "b", "A", "k", "s", "i", "ab", "error", "Error", "ERROR", "0", "7", "42", " ",
          " ", "\t", "\n", "\r\n", "\013", "\037", "\0", "%", "_", "\\", ".", "$", "/", ",", "-",
          "'");

  /**
   * Includes characters whose case mapping is ASCII or changes their length, and other spaces and
   * digits.
   */
  private static final List<String> UNICODE_TOKENS =
      List.of(
          "é", "É", "e\u0301", "ß", "İ", "ı", "\u212a", "ſ", "Σ", "ς", "ǅ", "ﬀ", "😀", "中",
          "\u00a0", "\u2003", "\u0085", "\u2028", "٣");

  private static final List<String> JSON_KEYS =
      List.of("a", "a", "b", "b", "\\u0061", "a b", "A", "0");
  private static final List<String> JSON_SCALARS =
      List.of(
          "1",
          "1",
          "1.0",
          "1.50",
          "1e2",
          "1E+2",
          "100",
          "-0",
          "0",
          "12345678901234567890",
          "true",
          "false",
          "null",
          "\"1\"",
          "\"x\"",
          "\"x\"",
          "\"\"",
          "\"\\u0078\"",
          "\"x\\ny\"",
          "\"x\\/y\"",
          "\"é\"",
          "\"\\u00e9\"",
          "\"\\ud83d\\ude00\"",
          "\"null\"");
  private static final List<String> MALFORMED_JSON_SCALARS =
      List.of(
          "01",
          "+1",
          "1.",
          ".5",
          "NaN",
          "tru",
          "'x'",
          "\"x\ny\"",
          "\"\\x\"",
          "\"\\ud83d\"",
          "/* */1");

  private final Random random;

  ExpressionValues(Random random) {
    this.random = random;
  }

  /** Returns a SQL literal, in which every character outside printable ASCII is escaped. */
  static String formatLiteral(String text) {
    return text.codePoints()
        .mapToObj(code ->
            code >= ' ' && code <= '~' && code != '\\' && code != '\''
                ? Character.toString(code)
                : "\\+%06X".formatted(code))
        .collect(joining("", "U&'", "'"));
  }

  /**
   * Returns up to {@code maxTokenCount} tokens, of which a fifth are not ASCII unless {@code
   * isAscii}.
   */
  String generateText(int maxTokenCount, boolean isAscii) {
    return joinRandomly(maxTokenCount, "", () -> generateToken(isAscii));
  }

  String generateToken(boolean isAscii) {
    return pickRandom(random, isAscii || random.nextInt(5) > 0 ? ASCII_TOKENS : UNICODE_TOKENS);
  }

  /** Returns a document that often has duplicate keys, and is sometimes malformed. */
  String generateJson() {
    String json = generateJsonValue(0);
    return switch (random.nextInt(20)) {
      case 0 -> json.substring(0, random.nextInt(json.length()));
      case 1 -> json + pickOneOf(" ", "x", "}", ",1", " {}");
      case 2 -> pickOneOf(" ", "\n", "\ufeff", "\0") + json;
      default -> json;
    };
  }

  String generateUrl() {
    return pickOneOf("http://", "http://", "https://", "HTTP://", "//", "", "mailto:", "http:/")
        + pickOneOf("", "", "", "user@", "user:pass@")
        + pickOneOf(
            "example.com",
            "example.com",
            "EXAMPLE.com",
            "a_b.com",
            "10.0.0.1",
            "10.0.0.999",
            "[::1]",
            "-a.com",
            "")
        + pickOneOf("", "", ":80", ":080", ":", ":99999999999")
        + pickOneOf(
            "", "/", "/", "/a%20b", "/a+b", "/a/../b", "/%C3%A9", "/é", "/a b", "/%zz", "/a;b")
        + pickOneOf(
            "",
            "?",
            "?q=1",
            "?q=1",
            "?r=2&q=1&q=2",
            "?q",
            "?q=",
            "?q=a+b",
            "?q=a%20b",
            "?q=a%2Bb",
            "?%71=1",
            "?r=%26q=1",
            "?q=1=2",
            "?q=%FF")
        + pickOneOf("", "", "#", "#top", "#a%20b", "#?q=1");
  }

  private String generateJsonValue(int depth) {
    int kind = depth > 2 ? 9 : random.nextInt(depth == 0 ? 6 : 14);
    if (kind < 3) {
      Supplier<String> member =
          () ->
              "\"%s\"%s%s"
                  .formatted(
                      pickRandom(random, JSON_KEYS),
                      pickOneOf(":", ":", " : "),
                      generateJsonValue(depth + 1));
      return "{" + joinRandomly(4, ",", member) + "}";
    }
    if (kind < 5) {
      return "[" + joinRandomly(3, ", ", () -> generateJsonValue(depth + 1)) + "]";
    }
    return pickRandom(random, random.nextInt(30) == 0 ? MALFORMED_JSON_SCALARS : JSON_SCALARS);
  }

  private String joinRandomly(int maxCount, String separator, Supplier<String> generator) {
    return Stream.generate(generator)
        .limit(random.nextInt(maxCount + 1))
        .collect(joining(separator));
  }

  private String pickOneOf(String... choices) {
    return pickRandom(random, List.of(choices));
  }
}
