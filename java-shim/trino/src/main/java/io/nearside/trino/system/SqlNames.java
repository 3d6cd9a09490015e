package io.nearside.trino.system;

/** Names and quoting for the SQL text that Nearside generates. */
final class SqlNames {
  /** The schema of all of Nearside's tables, functions and procedures. */
  static final String SYSTEM_SCHEMA = "system";

  private SqlNames() {}

  static String quoteIdentifier(String identifier) {
    return '"' + identifier.replace("\"", "\"\"") + '"';
  }

  static String quoteLiteral(String value) {
    return "'" + value.replace("'", "''") + "'";
  }
}
