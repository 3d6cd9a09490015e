/**
 * The code that is specific to Trino 484. The adapter of each release has the same public classes
 * and methods, which are all that the shared sources use.
 */
@NullMarked
package io.nearside.trino.adapter;

import org.jspecify.annotations.NullMarked;
