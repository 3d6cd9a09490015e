/**
 * Compares Nearside with Trino's built-in cache through the file system interface, with no server.
 */
@NullMarked
package io.nearside.tests.bench.reads;

import org.jspecify.annotations.NullMarked;
