/**
 * The coordinator's caches of Hive's directory listings and metastore objects, and their
 * invalidation.
 */
@NullMarked
package io.nearside.trino.hive.planning;

import org.jspecify.annotations.NullMarked;
