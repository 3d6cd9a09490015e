package io.nearside.bridge.stats;

import io.nearside.bridge.protocol.Protocol;

/** The system tables and table functions whose columns and rows the native library defines. */
public enum SystemTableId {
  /** {@code cache_nodes} */
  NODES,
  /** {@code cache_disks} */
  DISKS,
  /** {@code cache_tables} */
  TABLES,
  /** {@code cache_advice}, which only a coordinator can read. */
  ADVICE,
  /** {@code cache_sizing}, which only a coordinator can read. */
  SIZING;

  Protocol.SystemTable toMessage() {
    return Protocol.SystemTable.valueOf("SYSTEM_TABLE_" + name());
  }
}
