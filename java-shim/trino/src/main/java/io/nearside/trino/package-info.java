/**
 * The Trino plugin: connectors that wrap Trino's Hive and Iceberg connectors and add a cache to
 * them. The wrapped connector is called the delegate. No other package depends on this one.
 */
@NullMarked
package io.nearside.trino;

import org.jspecify.annotations.NullMarked;
