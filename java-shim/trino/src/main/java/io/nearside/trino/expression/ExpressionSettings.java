package io.nearside.trino.expression;

import static io.airlift.slice.Slices.utf8Slice;
import static io.nearside.trino.expression.Expressions.getFunctionName;
import static io.nearside.trino.expression.Expressions.streamNodes;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.VarcharType.VARCHAR;

import com.google.common.base.Splitter;
import io.nearside.bridge.scan.ConjunctEvaluator.Outcome;
import io.nearside.trino.scan.codec.ColumnLayout;
import io.trino.spi.connector.ConnectorExpressionEvaluator;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FunctionName;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DateType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.TimeType;
import io.trino.spi.type.TimeWithTimeZoneType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Lists what the value of an expression depends on besides its nodes and its columns. The result is
 * hashed into the keys of cached conditions, subexpressions and fragments.
 */
record ExpressionSettings(
    String trinoVersion, ConnectorSession session, ConnectorExpressionEvaluator evaluator) {
  /**
   * The built-in functions that read nothing from the session but its time zone and locale, and
   * those only for a date or a timestamp. A plugin's function looks like a built-in one to a
   * connector, and may read anything, so the results of all others are valid for only one query.
   */
  private static final Set<String> SHAREABLE_FUNCTIONS =
      Set.copyOf(
          Splitter.onPattern("\\s+")
              .omitEmptyStrings()
              .splitToList(
                  """
                  $and $or $not $is_null $nullif $coalesce $cast $try_cast $equal $not_equal $identical
                  $less_than $less_than_or_equal $greater_than $greater_than_or_equal $between $in $array
                  $add $subtract $multiply $divide $modulo $negate $like $operator$subscript
                  abs ceil ceiling floor greatest least mod round sign truncate is_finite is_infinite is_nan
                  bitwise_and bitwise_not bitwise_or bitwise_xor
                  chr codepoint concat concat_ws ends_with hamming_distance length levenshtein_distance lower
                  lpad ltrim normalize replace reverse rpad rtrim soundex split split_part split_to_map
                  starts_with strpos substr substring translate trim upper
                  crc32 from_base from_base64 from_hex from_utf8 md5 sha1 sha256 sha512 to_base to_base64
                  to_hex to_utf8 xxhash64
                  regexp_count regexp_extract regexp_extract_all regexp_like regexp_position regexp_replace
                  regexp_split
                  is_json_scalar json_array_contains json_array_length json_extract json_extract_scalar
                  json_format json_parse json_size
                  url_decode url_encode url_extract_fragment url_extract_host url_extract_parameter
                  url_extract_path url_extract_port url_extract_protocol url_extract_query
                  array_join array_max array_min array_position arrays_overlap cardinality contains element_at
                  map_keys map_values
                  date date_add date_diff date_format date_trunc day day_of_month day_of_week day_of_year
                  format_datetime from_iso8601_date from_iso8601_timestamp from_unixtime hour
                  last_day_of_month millisecond minute month quarter second to_iso8601 to_unixtime week
                  week_of_year year year_of_week
                  """));

  /** Of Trino's two regular expression libraries, only Joni supports lookahead. */
  private static final ConnectorExpression LOOKAHEAD_MATCH =
      new Call(
          BOOLEAN,
          new FunctionName("regexp_like"),
          List.of(
              new Constant(utf8Slice("a"), VARCHAR), new Constant(utf8Slice("(?=a)"), VARCHAR)));

  List<String> listSettings(ConnectorExpression expression) {
    List<ConnectorExpression> nodes = streamNodes(expression).toList();
    List<String> settings = new ArrayList<>();
    settings.add("trino " + trinoVersion);
    // The Java release determines the Unicode tables.
    settings.add("java " + Runtime.version().feature());
    if (nodes.stream()
        .anyMatch(node -> containsType(node.getType(), ExpressionSettings::isDateOrTimestamp))) {
      settings.add("zone " + session.getTimeZoneKey().getId());
      settings.add("locale " + session.getLocale().toLanguageTag());
    }
    if (nodes.stream().anyMatch(node -> getFunctionName(node).startsWith("regexp_"))) {
      Outcome outcome =
          new StrictEvaluator(evaluator, session, LOOKAHEAD_MATCH).evaluatePredicate(Map.of());
      settings.add(outcome == Outcome.TRUE ? "regex joni" : "regex re2j");
    }
    if (nodes.stream().anyMatch(node -> node instanceof Call call && !isShareable(call))) {
      settings.add("query " + session.getQueryId());
    }
    // A cast to or from JSON reads a row's field names, which the translated types omit.
    nodes.stream()
        .filter(node -> containsType(node.getType(), RowType.class::isInstance))
        .forEach(node -> settings.add("type " + node.getType().getTypeId().getId()));
    return settings;
  }

  /**
   * A conversion of a time of day reads the query's start time, and a conversion of a {@code char}
   * depends on a system session property.
   */
  private static boolean isShareable(Call call) {
    String name = getFunctionName(call).toLowerCase(Locale.ROOT);
    Predicate<Type> isSessionDependent =
        type ->
            type instanceof TimeType
                || type instanceof TimeWithTimeZoneType
                || (type instanceof CharType && name.endsWith("cast"));
    return SHAREABLE_FUNCTIONS.contains(name)
        && !containsType(call.getType(), isSessionDependent)
        && call.getArguments().stream()
            .noneMatch(argument -> containsType(argument.getType(), isSessionDependent));
  }

  private static boolean isDateOrTimestamp(Type type) {
    return type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampWithTimeZoneType;
  }

  private static boolean containsType(Type type, Predicate<Type> predicate) {
    return predicate.test(type)
        || ColumnLayout.getChildTypes(type).stream()
            .anyMatch(child -> containsType(child, predicate));
  }
}
