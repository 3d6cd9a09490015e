/** Benchmarks that time SQL queries on a real cluster. */
@NullMarked
package io.nearside.tests.bench.sql;

import org.jspecify.annotations.NullMarked;
