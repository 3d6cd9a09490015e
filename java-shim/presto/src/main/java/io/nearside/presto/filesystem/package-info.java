/** Reads a split's file through the cache, on a worker. */
@NullMarked
package io.nearside.presto.filesystem;

import org.jspecify.annotations.NullMarked;
