package io.nearside.bridge.jni;

import io.nearside.bridge.protocol.Protocol;
import io.nearside.shaded.protobuf.InvalidProtocolBufferException;
import io.nearside.shaded.protobuf.Parser;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The operations that all callers of native methods share. */
public final class NativeCalls {
  public static final Protocol.Empty EMPTY_MESSAGE = Protocol.Empty.getDefaultInstance();

  /** A native call that throws {@link IOException} only if its handle has been released. */
  public interface Call<T> {
    T call() throws IOException;
  }

  private NativeCalls() {}

  /** Runs {@code call}, and wraps its {@link IOException} in an {@link UncheckedIOException}. */
  public static <T> T callUnchecked(Call<T> call) {
    try {
      return call.call();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Parses a message that a native method returned. */
  public static <T> T parseMessage(Parser<T> parser, byte[] message) {
    try {
      return parser.parseFrom(message);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException(
          "The native library returned a malformed message of " + message.length + " bytes", e);
    }
  }

  /**
   * Closes the native object of any kind that {@code handle} refers to. Calls that are in progress
   * finish normally, and releasing a handle again has no effect.
   */
  public static void releaseHandle(long handle) {
    NativeRuntime.releaseHandle(handle);
  }
}
