/**
 * The engine-independent Java API of the native cache. {@link io.nearside.bridge.NearsideCache} is
 * the entry point. All packages of the bridge run on Java 8.
 */
@NullMarked
package io.nearside.bridge;

import org.jspecify.annotations.NullMarked;
