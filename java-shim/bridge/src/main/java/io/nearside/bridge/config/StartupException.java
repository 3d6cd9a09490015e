package io.nearside.bridge.config;

/** The cache cannot start. The message tells the operator the cause and the property to change. */
public final class StartupException extends Exception {
  private static final long serialVersionUID = 1;

  public StartupException(String message) {
    super(message);
  }
}
