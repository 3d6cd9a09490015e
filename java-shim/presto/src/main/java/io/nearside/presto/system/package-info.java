/** The system tables and the procedure that Nearside adds to a catalog. */
@NullMarked
package io.nearside.presto.system;

import org.jspecify.annotations.NullMarked;
