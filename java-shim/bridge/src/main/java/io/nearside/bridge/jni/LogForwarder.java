package io.nearside.bridge.jni;

import static io.nearside.bridge.jni.NativeCalls.parseMessage;

import io.nearside.bridge.protocol.Protocol;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Forwards the native library's log to {@code java.util.logging}, which the engines collect. */
public final class LogForwarder implements Runnable {
  private static final Logger LOG = Logger.getLogger("io.nearside");

  private static final long POLL_TIMEOUT_MILLIS = 200;

  /** Runs until the thread is interrupted and the native queue is empty. */
  @Override
  public void run() {
    while (true) {
      boolean isStopping = Thread.currentThread().isInterrupted();
      byte[] message = NativeRuntime.pollLogRecord(isStopping ? 0 : POLL_TIMEOUT_MILLIS);
      if (message != null) {
        Protocol.LogRecord record = parseMessage(Protocol.LogRecord.parser(), message);
        LOG.log(toJavaLevel(record.getLevel()), record.getMessage());
      } else if (isStopping) {
        return;
      }
    }
  }

  private static Level toJavaLevel(Protocol.LogRecord.Level level) {
    switch (level) {
      case LEVEL_ERROR:
        return Level.SEVERE;
      case LEVEL_WARNING:
        return Level.WARNING;
      default:
        return Level.INFO;
    }
  }
}
