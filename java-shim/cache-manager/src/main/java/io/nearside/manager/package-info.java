/**
 * A cache manager for Trino 484 and later, which caches file bytes for the unmodified connectors.
 * It depends only on Trino's SPI.
 */
@NullMarked
package io.nearside.manager;

import org.jspecify.annotations.NullMarked;
