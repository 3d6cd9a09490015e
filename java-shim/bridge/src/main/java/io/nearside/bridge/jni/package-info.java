/**
 * Loads the native library, and defines the conventions of its native methods. It is internal to
 * the bridge: shims must not use it.
 *
 * <p>Each package of the bridge declares its own native methods in a package-private class. They
 * follow these conventions:
 *
 * <ul>
 *   <li>A {@code byte[]} request or result is a serialized message of {@code nearside.proto}.
 *   <li>A handle is a number that is never reused. A call with a released handle throws {@link
 *       java.io.IOException}, or {@link IllegalStateException} for the handle of a split scan.
 *   <li>A panic is logged, and is thrown as {@link IllegalStateException}.
 * </ul>
 */
@NullMarked
package io.nearside.bridge.jni;

import org.jspecify.annotations.NullMarked;
