/** Converts the recorded results into the table and the chart in the documentation. */
@NullMarked
package io.nearside.tests.bench.results;

import org.jspecify.annotations.NullMarked;
