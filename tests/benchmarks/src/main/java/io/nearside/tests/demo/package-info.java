/** The implementation of {@code ./run demo}. */
@NullMarked
package io.nearside.tests.demo;

import org.jspecify.annotations.NullMarked;
