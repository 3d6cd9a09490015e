package io.nearside.bridge.stats;

import io.nearside.bridge.protocol.Protocol;

/** The SQL type of a system table's column. Each constant names the Java type of its values. */
public enum ColumnType {
  /** {@link Long} */
  BIGINT,
  /** {@link String} */
  VARCHAR,
  /** {@link Boolean} */
  BOOLEAN,
  /** {@link Double} */
  DOUBLE,
  /** {@code Map<String, Long>}, for {@code map(varchar, bigint)}. */
  BIGINT_MAP;

  static ColumnType fromMessage(Protocol.ColumnType type) {
    return valueOf(type.name().substring("COLUMN_TYPE_".length()));
  }
}
