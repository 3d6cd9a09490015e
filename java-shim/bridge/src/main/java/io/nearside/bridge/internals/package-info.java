/** All of the bridge's reflective access to classes, fields and methods. */
@NullMarked
package io.nearside.bridge.internals;

import org.jspecify.annotations.NullMarked;
