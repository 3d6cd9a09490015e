/** Assigns splits to workers on the coordinator, and opens them on a worker. */
@NullMarked
package io.nearside.bridge.split;

import org.jspecify.annotations.NullMarked;
