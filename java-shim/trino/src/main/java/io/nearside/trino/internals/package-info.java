/**
 * All reflective access: private fields and methods of Trino, and checks of class names and stack
 * frames. {@link io.nearside.trino.internals.TrinoInternals} verifies the members when a catalog
 * starts.
 */
@NullMarked
package io.nearside.trino.internals;

import org.jspecify.annotations.NullMarked;
