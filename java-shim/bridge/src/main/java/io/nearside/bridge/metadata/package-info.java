/** The coordinator's cache of directory listings, and the versions of metastore objects. */
@NullMarked
package io.nearside.bridge.metadata;

import org.jspecify.annotations.NullMarked;
