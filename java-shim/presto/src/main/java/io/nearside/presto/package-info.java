/** The plugin and the bootstrap of PrestoDB's Hive connector with Nearside's cache. */
@NullMarked
package io.nearside.presto;

import org.jspecify.annotations.NullMarked;
