/** Measures the latency of single statements and commands with the client's clock. */
@NullMarked
package io.nearside.tests.bench.latency;

import org.jspecify.annotations.NullMarked;
