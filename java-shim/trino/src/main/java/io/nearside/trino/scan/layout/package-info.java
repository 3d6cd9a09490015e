/**
 * Computes, from a file's footer, the stored size of a scan's columns in each row group and an
 * upper bound on the size of their blocks.
 */
@NullMarked
package io.nearside.trino.scan.layout;

import org.jspecify.annotations.NullMarked;
