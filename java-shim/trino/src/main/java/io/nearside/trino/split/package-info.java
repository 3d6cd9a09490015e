/**
 * Assigns splits to workers on the coordinator, and opens them through the cache on the workers.
 */
@NullMarked
package io.nearside.trino.split;

import org.jspecify.annotations.NullMarked;
