package io.nearside.bridge.jni;

import org.jspecify.annotations.Nullable;

/** The native methods that belong to no catalog. */
final class NativeRuntime {
  private NativeRuntime() {}

  /**
   * Initializes logging if the library's protocol version is {@code bridgeVersion}. The signature
   * must stay the same in all versions.
   *
   * @throws IllegalArgumentException if the versions differ
   */
  static native void initialize(int bridgeVersion);

  /** Returns a {@code LogRecord}, or null if none arrives within {@code timeoutMillis}. */
  static native byte @Nullable [] pollLogRecord(long timeoutMillis);

  static native void releaseHandle(long handle);
}
