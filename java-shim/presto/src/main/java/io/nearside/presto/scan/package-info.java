/** Page sources, and the versioned keys of Presto's ORC and Parquet metadata caches. */
@NullMarked
package io.nearside.presto.scan;

import org.jspecify.annotations.NullMarked;
