/**
 * Converts between Trino's blocks and native leaves, and from Trino's domains to native filters. A
 * leaf is a flat sequence of numbers, strings or list lengths.
 */
@NullMarked
package io.nearside.trino.scan.codec;

import org.jspecify.annotations.NullMarked;
