/** Adds a cache policy and a preferred worker to each split, on the coordinator. */
@NullMarked
package io.nearside.presto.split;

import org.jspecify.annotations.NullMarked;
