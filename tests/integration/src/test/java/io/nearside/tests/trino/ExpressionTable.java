package io.nearside.tests.trino;

import static io.nearside.tests.trino.RandomTable.pickRandom;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The random rows that {@link RandomExpressions} filters. Every column except the id has nulls. */
final class ExpressionTable {
  /** The text columns have more distinct values than a cached dictionary holds. */
  static final int ROW_COUNT = 24_000;

  static final List<String> INTEGERS = List.of("0", "1", "-1", "2", "7", "-7", "100");
  static final List<String> DOUBLES =
      List.of(
          "0.0", "-0.0", "0.5", "1.5", "2.5", "-2.5", "7", "1e30", "NaN", "Infinity", "-Infinity");
  static final List<String> TIMESTAMPS =
      List.of(
          "1969-12-31 23:59:59.999",
          "1970-01-01 00:00:00.000",
          "1900-02-28 12:00:00.000",
          "2024-02-29 00:00:00.001",
          "2021-01-03 05:30:00.000",
          "2024-12-30 23:00:59.500",
          "2026-03-29 01:30:00.000");

  /** The first vectors of {@code long_text} are stored with LZ4. */
  private static final int LONG_TEXT_COUNT = 2048;

  private static final List<String> EXTREME_INTEGERS =
      List.of(
          "2147483647",
          "2147483648",
          "9223372036854775807",
          "-9223372036854775808",
          "9007199254740993");

  /** In ISO 8859-1, so that each character stands for one byte of invalid UTF-8. */
  private static final List<String> INVALID_SEQUENCES =
      List.of(
          "\u00ff",
          "\u0080",
          "\u00c3",
          "\u00e2\u0082",
          "\u00c0\u00af",
          "\u00ed\u00a0\u0080",
          "\u00f0\u009f");

  private static final List<String> SOURCE_COLUMNS =
      List.of(
          "text",
          "long_text",
          "word",
          "invalid_text",
          "json",
          "url",
          "first_key",
          "second_key",
          "small",
          "divisor",
          "large",
          "ratio",
          "created");

  private final Random random;
  private final ExpressionValues values;
  private final List<String> words;

  ExpressionTable(Random random) {
    this.random = random;
    values = new ExpressionValues(random);
    words = Stream.generate(() -> values.generateText(3, false)).limit(200).toList();
  }

  /** Uploads the rows as a text table, and returns a query that converts them to their types. */
  String createSourceTable(SharedCluster cluster, String table) throws IOException {
    Path file = cluster.resolvePath(table + ".txt");
    Files.writeString(
        file,
        IntStream.range(0, ROW_COUNT).mapToObj(this::generateLine).collect(joining()),
        ISO_8859_1);
    cluster.getFiles().upload(file, getTableDirectory(table) + "/rows");
    cluster
        .newReferenceSession()
        .execute(
            "CREATE TABLE %s (id bigint, %s varchar) %s"
                .formatted(
                    table,
                    String.join(" varchar, ", SOURCE_COLUMNS),
                    cluster
                        .getStorage()
                        .formatHiveProperties("TEXTFILE", getTableDirectory(table))));
    return """
    SELECT id, text, long_text, word, invalid_text, json, url, small, divisor, large, ratio,
      CAST(ratio AS real) AS real_ratio,
      CAST(small * 0.25 AS decimal(9, 2)) AS price,
      CAST(created AS date) AS day,
      created,
      IF(first_key IS NOT NULL, MAP(ARRAY['always', first_key], ARRAY[word, text])) AS labels,
      IF(second_key IS NOT NULL, slice(ARRAY[second_key, first_key, word], 1, id %% 4)) AS tags,
      IF(id %% 9 > 0, slice(ARRAY[small, divisor], 1, id %% 3)) AS numbers,
      IF(id %% 11 > 0, CAST(ROW(small, word) AS row(code integer, name varchar))) AS detail
    FROM (
      SELECT id, from_utf8(from_hex(text)) AS text, from_utf8(from_hex(long_text)) AS long_text,
        from_utf8(from_hex(word)) AS word, invalid_text, from_utf8(from_hex(json)) AS json,
        from_utf8(from_hex(url)) AS url, first_key, second_key, CAST(small AS integer) AS small,
        CAST(divisor AS integer) AS divisor, CAST(large AS bigint) AS large,
        CAST(ratio AS double) AS ratio, CAST(created AS timestamp(3)) AS created
      FROM %s.%s.%s)
    """
        .formatted(cluster.getReferenceCatalog().name(), SharedCluster.SCHEMA, table);
  }

  private String generateLine(int id) {
    // Whole vectors of ASCII take other code paths than mixed ones.
    boolean isAscii = id < ROW_COUNT / 3;
    List<String> keys = List.of("a", "b", "k");
    return Stream.of(
            encodeHex(values.generateText(16, isAscii)),
            encodeHex(
                id < LONG_TEXT_COUNT ? (values.generateText(9, id % 2 == 0) + id).repeat(60) : ""),
            encodeHex(pickRandom(random, words)),
            pickRandom(random, List.of("", "a", "error ", "%"))
                + (isAscii ? "" : pickRandom(random, INVALID_SEQUENCES))
                + pickRandom(random, List.of("", "a", "B", " ", "/b")),
            encodeHex(values.generateJson()),
            encodeHex(values.generateUrl()),
            pickRandom(random, keys),
            pickRandom(random, keys),
            pickRandom(random, INTEGERS),
            pickRandom(random, INTEGERS),
            pickRandom(random, random.nextInt(2000) == 0 ? EXTREME_INTEGERS : INTEGERS),
            pickRandom(random, DOUBLES),
            pickRandom(random, TIMESTAMPS))
        .map(field -> random.nextInt(15) == 0 ? "\\N" : field)
        .collect(joining("\001", id + "\001", "\n"));
  }

  private static String encodeHex(String text) {
    return HexFormat.of().formatHex(text.getBytes(UTF_8));
  }
}
