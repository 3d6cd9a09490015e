package io.nearside.trino.catalog;

import io.trino.spi.connector.ConnectorTableHandle;

/**
 * A partition that exists.
 *
 * @param name the canonical partition name
 * @param table a handle that covers the partition. It may also cover other partitions.
 */
public record TablePartition(String name, ConnectorTableHandle table) {}
