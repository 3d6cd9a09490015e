/** Adapts the cache to Trino's Hive connector. */
@NullMarked
package io.nearside.trino.hive;

import org.jspecify.annotations.NullMarked;
