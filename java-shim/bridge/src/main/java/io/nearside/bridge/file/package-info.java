/** Reads of remote files through the cache, and the callbacks that access storage. */
@NullMarked
package io.nearside.bridge.file;

import org.jspecify.annotations.NullMarked;
