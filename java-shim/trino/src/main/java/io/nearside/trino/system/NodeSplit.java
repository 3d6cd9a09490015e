package io.nearside.trino.system;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.trino.spi.HostAddress;

/**
 * Requests one node's rows of a {@link NodeTable} or a {@link ReportFunction}.
 *
 * @param ringShare the node's fraction of the hash ring, which only the coordinator knows
 */
public record NodeSplit(
    @JsonProperty("table") String table,
    @JsonProperty("address") HostAddress address,
    @JsonProperty("ringShare") double ringShare)
    implements PinnedSplit {}
