/** The engine-neutral logic that the Trino and PrestoDB connectors share. */
@NullMarked
package io.nearside.bridge.connector;

import org.jspecify.annotations.NullMarked;
