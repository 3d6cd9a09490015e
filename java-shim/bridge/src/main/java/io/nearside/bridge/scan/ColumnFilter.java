package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import io.nearside.shaded.protobuf.ByteString;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The values of a column's first leaf that pass a predicate. */
public final class ColumnFilter {
  private final Protocol.ColumnFilter message;

  private ColumnFilter(Protocol.ColumnFilter message) {
    this.message = message;
  }

  static Protocol.ColumnFilters toMessage(Map<Integer, ColumnFilter> filtersByColumn) {
    Protocol.ColumnFilters.Builder filters = Protocol.ColumnFilters.newBuilder();
    filtersByColumn.forEach((columnIndex, filter) ->
        filters.addEntries(
            Protocol.ColumnFilters.Entry.newBuilder()
                .setColumnIndex(columnIndex)
                .setFilter(filter.message)));
    return filters.build();
  }

  /** Builds a filter from ranges in ascending order. */
  public static final class Builder {
    private final Protocol.ColumnFilter.Builder filter = Protocol.ColumnFilter.newBuilder();

    /** The lock of an output stream would be most of the cost of a large dynamic filter. */
    private byte[] boundValues = new byte[64];

    private int boundValueBytes;

    /**
     * Adds the next range. A null bound means unbounded. A number is 8 big-endian bytes. Any
     * further bytes are not compared, but distinguish this filter's fragments from those of
     * another.
     */
    public void addRange(
        byte @Nullable [] low,
        boolean isLowInclusive,
        byte @Nullable [] high,
        boolean isHighInclusive) {
      addBound(low, isLowInclusive);
      addBound(high, isHighInclusive);
    }

    public ColumnFilter build(boolean isNullAllowed) {
      return new ColumnFilter(
          filter
              .setIsNullAllowed(isNullAllowed)
              .setBoundValues(ByteString.copyFrom(boundValues, 0, boundValueBytes))
              .build());
    }

    private void addBound(byte @Nullable [] value, boolean isInclusive) {
      if (value == null) {
        filter
            .addBoundKinds(Protocol.ColumnFilter.BoundKind.BOUND_KIND_UNBOUNDED)
            .addBoundLengths(0);
        return;
      }
      filter
          .addBoundKinds(
              isInclusive
                  ? Protocol.ColumnFilter.BoundKind.BOUND_KIND_INCLUSIVE
                  : Protocol.ColumnFilter.BoundKind.BOUND_KIND_EXCLUSIVE)
          .addBoundLengths(value.length);
      if (boundValues.length - boundValueBytes < value.length) {
        boundValues = Arrays.copyOf(boundValues, 2 * boundValues.length + value.length);
      }
      System.arraycopy(value, 0, boundValues, boundValueBytes, value.length);
      boundValueBytes += value.length;
    }
  }
}
