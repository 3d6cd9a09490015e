/** All reflective access to PrestoDB's classes, which is verified at catalog start-up. */
@NullMarked
package io.nearside.presto.internals;

import org.jspecify.annotations.NullMarked;
