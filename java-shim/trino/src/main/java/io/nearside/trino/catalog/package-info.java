/** The state of one catalog, and the interfaces that the Hive and Iceberg packages implement. */
@NullMarked
package io.nearside.trino.catalog;

import org.jspecify.annotations.NullMarked;
