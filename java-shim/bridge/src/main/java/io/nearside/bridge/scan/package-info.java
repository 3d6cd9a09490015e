/** Serves and fills the decoded columns and fragments of one split on a worker. */
@NullMarked
package io.nearside.bridge.scan;

import org.jspecify.annotations.NullMarked;
