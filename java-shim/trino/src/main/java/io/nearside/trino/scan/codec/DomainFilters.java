package io.nearside.trino.scan.codec;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateTimeEncoding.packDateTimeWithZone;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.IntegerType.INTEGER;
import static io.trino.spi.type.RealType.REAL;
import static io.trino.spi.type.SmallintType.SMALLINT;
import static io.trino.spi.type.TimeZoneKey.UTC_KEY;
import static io.trino.spi.type.TinyintType.TINYINT;
import static io.trino.spi.type.VarbinaryType.VARBINARY;

import com.google.common.collect.MapMaker;
import com.google.common.primitives.Longs;
import io.airlift.slice.Slice;
import io.nearside.bridge.scan.ColumnFilter;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.TimeType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;

/** Converts Trino's domains to native filters. */
public final class DomainFilters {
  private static final Set<Type> TYPES_ORDERED_BY_LEAF =
      Set.of(BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, REAL, DOUBLE, DATE, VARBINARY);

  private static final long ZONE_MASK = 0xFFF;

  /**
   * Keyed by identity, because all splits of a task share one domain, which may have very many
   * values.
   */
  private static final Map<Domain, ColumnFilter> FILTER_CACHE = new MapMaker().weakKeys().makeMap();

  private DomainFilters() {}

  /**
   * Returns {@code domain} if it is supported, and otherwise a wider domain that only tests for
   * null.
   */
  public static Domain toSupportedDomain(Domain domain) {
    return isSupported(domain)
        ? domain
        : Domain.create(ValueSet.all(domain.getType()), domain.isNullAllowed());
  }

  public static boolean isSupported(Domain domain) {
    ValueSet values = domain.getValues();
    Type type = domain.getType();
    return values.isNone()
        || values.isAll()
        || TYPES_ORDERED_BY_LEAF.contains(type)
        || type instanceof DecimalType
        || type instanceof TimeType
        || type instanceof TimestampType
        || type instanceof TimestampWithTimeZoneType
        || type instanceof VarcharType
        // CHAR values sort as if padded with spaces, so a byte comparison is valid only for
        // equality.
        || (type instanceof CharType && values.isDiscreteSet());
  }

  /**
   * Returns whether the filter for {@code domain} has no false positives, such as NaN. {@code
   * domain} must be a result of {@link #toSupportedDomain}.
   */
  public static boolean isExact(Domain domain) {
    Type type = domain.getType();
    return domain.getValues().isAll()
        || !(isRounded(type) || type.equals(REAL) || type.equals(DOUBLE));
  }

  /**
   * Returns whether the first leaf of {@code type} holds rounded values. If so, a filter must pass
   * a row that equals an exclusive bound after rounding.
   */
  private static boolean isRounded(Type type) {
    return type.getJavaType() == Int128.class
        || type.getJavaType() == LongTimestamp.class
        || type instanceof TimestampWithTimeZoneType;
  }

  /**
   * Converts a result of {@link #toSupportedDomain}. Different domains give different filters,
   * because the filter is hashed into a fragment's key.
   */
  public static ColumnFilter toFilter(Domain domain) {
    return FILTER_CACHE.computeIfAbsent(domain, DomainFilters::createFilter);
  }

  private static ColumnFilter createFilter(Domain domain) {
    ColumnFilter.Builder filter = new ColumnFilter.Builder();
    ValueSet values = domain.getValues();
    if (values.isAll()) {
      filter.addRange(null, false, null, false);
    } else if (!values.isNone() && domain.getType() instanceof CharType) {
      values.getDiscreteSet().stream()
          .map(Slice.class::cast)
          .sorted()
          .map(Slice::getBytes)
          .forEachOrdered(value -> filter.addRange(value, true, value, true));
    } else if (!values.isNone()) {
      values.getRanges().getOrderedRanges().forEach(range -> addRange(filter, range));
    }
    return filter.build(domain.isNullAllowed());
  }

  private static void addRange(ColumnFilter.Builder filter, Range range) {
    Type type = range.getType();
    filter.addRange(
        range
            .getLowValue()
            .map(low -> encodeBound(type, low, range.isLowInclusive(), false))
            .orElse(null),
        isRounded(type) || range.isLowInclusive(),
        range
            .getHighValue()
            .map(high -> encodeBound(type, high, range.isHighInclusive(), true))
            .orElse(null),
        isRounded(type) || range.isHighInclusive());
  }

  private static byte[] encodeBound(
      Type type, Object value, boolean isInclusive, boolean isUpperBound) {
    // The leaf of a timestamp with time zone has the zone in its low bits. The bound must include
    // every zone.
    long zoneBits = isUpperBound ? ZONE_MASK : 0;
    return switch (value) {
      case Long packed when type instanceof TimestampWithTimeZoneType ->
          encodeRoundedBound((packed & ~ZONE_MASK) | zoneBits, 0, 0, isInclusive);
      case LongTimestampWithTimeZone time ->
          encodeRoundedBound(
              (packDateTimeWithZone(time.getEpochMillis(), UTC_KEY) & ~ZONE_MASK) | zoneBits,
              0,
              time.getPicosOfMilli(),
              isInclusive);
      case Slice bytes -> bytes.getBytes();
      case Boolean flag -> Longs.toByteArray(flag ? 1 : 0);
      case Double number -> Longs.toByteArray(Double.doubleToRawLongBits(number));
      case Long number -> Longs.toByteArray(type.equals(REAL) ? number.intValue() : number);
      case LongTimestamp time ->
          encodeRoundedBound(time.getEpochMicros(), 0, time.getPicosOfMicro(), isInclusive);
      case Int128 number ->
          encodeRoundedBound(
              Int128Codec.saturateToLong(number.getHigh(), number.getLow()),
              number.getHigh(),
              number.getLow(),
              isInclusive);
      default ->
          throw new IllegalArgumentException("Cannot create a native filter for type " + type);
    };
  }

  /**
   * Encodes the value that the native filter compares, followed by the information that rounding
   * removed.
   */
  private static byte[] encodeRoundedBound(
      long roundedValue, long high, long low, boolean isInclusive) {
    ByteBuffer bound = ByteBuffer.allocate(3 * Long.BYTES + 1);
    return bound
        .putLong(roundedValue)
        .putLong(high)
        .putLong(low)
        .put((byte) (isInclusive ? 1 : 0))
        .array();
  }
}
