package io.nearside.trino.expression;

/**
 * The first byte of an encoded expression node or constant value. A hint is never stored, and all
 * nodes of a cluster run the same jar, so the numbers may change.
 */
enum HintTag {
  VARIABLE,
  CALL,
  FIELD,
  NULL,
  BOOLEAN,
  LONG,
  DOUBLE,
  SLICE,
  /** The characters that {@code trim} removes. */
  CODE_POINTS,
  INT128,
  LONG_TIMESTAMP,
  LONG_TIMESTAMP_WITH_TIME_ZONE,
  ARRAY;

  private static final HintTag[] VALUES = values();

  static HintTag fromByte(byte number) {
    return VALUES[number];
  }

  @SuppressWarnings("EnumOrdinal") // See the class comment.
  byte toByte() {
    return (byte) ordinal();
  }
}
