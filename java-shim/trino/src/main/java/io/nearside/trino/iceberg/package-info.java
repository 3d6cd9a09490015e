/** Adapts the cache to Trino's Iceberg connector. */
@NullMarked
package io.nearside.trino.iceberg;

import org.jspecify.annotations.NullMarked;
