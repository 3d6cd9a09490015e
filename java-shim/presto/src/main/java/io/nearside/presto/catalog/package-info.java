/** A catalog's configuration, session properties and cache components. */
@NullMarked
package io.nearside.presto.catalog;

import org.jspecify.annotations.NullMarked;
