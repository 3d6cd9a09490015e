/** Cached directory listings, and the invalidation that follows writes. */
@NullMarked
package io.nearside.presto.metadata;

import org.jspecify.annotations.NullMarked;
