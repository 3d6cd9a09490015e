package io.nearside.bridge.connector;

import java.io.UnsupportedEncodingException;
import java.net.URLDecoder;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Parses and validates a {@code partition_name} argument, such as {@code day=2027-01-03/hour=5}.
 *
 * <p>An invalid name causes an {@link IllegalArgumentException} with a message for the SQL user.
 */
public final class PartitionNames {
  private PartitionNames() {}

  /** Returns the unescaped partition values, keyed by lowercase column name. */
  public static Map<String, String> parseValues(String partitionName) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String segment : partitionName.trim().split("/", -1)) {
      if (segment.isEmpty()) {
        continue;
      }
      String[] pair = segment.split("=", 2);
      if (pair.length < 2
          || values.put(unescape(pair[0]).toLowerCase(Locale.ENGLISH), unescape(pair[1])) != null) {
        throw new IllegalArgumentException(
            String.format(
                "partition_name must be like 'day=2027-01-03/hour=5', but is '%s'", partitionName));
      }
    }
    return values;
  }

  /**
   * Checks that the keys of {@code values} are exactly the columns of one partition spec.
   *
   * @param partitionSpecs the column names of each partitioning that the table has had, with the
   *     current one last
   */
  public static void checkColumns(
      String tableName, Map<String, String> values, List<List<String>> partitionSpecs) {
    if (!values.isEmpty()
        && partitionSpecs.stream().anyMatch(spec -> new HashSet<>(spec).equals(values.keySet()))) {
      return;
    }
    List<String> columns = partitionSpecs.get(partitionSpecs.size() - 1);
    throw new IllegalArgumentException(
        columns.isEmpty()
            ? "Table " + tableName + " has no partitions"
            : String.format(
                "partition_name must give a value for each of %s, but has the columns %s",
                columns, values.keySet()));
  }

  /**
   * Decodes percent escapes as UTF-8, which covers both Hive (ASCII only) and Iceberg. A plus sign,
   * or a percent sign that starts no escape, is literal.
   */
  @SuppressWarnings("JdkObsolete") // Java 8 has no overload that takes a Charset.
  private static String unescape(String escaped) {
    try {
      return URLDecoder.decode(
          escaped.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), "UTF-8");
    } catch (UnsupportedEncodingException e) {
      throw new AssertionError("Every JVM must support UTF-8", e);
    }
  }
}
