package io.nearside.bridge.split;

/** The tables that share a quota that the engine sets. */
public enum QuotaScope {
  GLOBAL,
  SCHEMA,
  TABLE
}
