/** Routes the file reads of splits through the cache, by way of Trino's file system cache hook. */
@NullMarked
package io.nearside.trino.filesystem;

import org.jspecify.annotations.NullMarked;
