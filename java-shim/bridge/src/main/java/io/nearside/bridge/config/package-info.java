/** The settings of a catalog and of a session. */
@NullMarked
package io.nearside.bridge.config;

import org.jspecify.annotations.NullMarked;
