/**
 * The scan cache: serves ORC and Parquet splits from cached columns and fragments, and fills them.
 * A fragment is the cached result of filtering one split by one predicate.
 */
@NullMarked
package io.nearside.trino.scan;

import org.jspecify.annotations.NullMarked;
