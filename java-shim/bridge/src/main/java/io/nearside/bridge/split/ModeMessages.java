package io.nearside.bridge.split;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.protocol.Protocol;

/** Converts the modes of a session to their values in the protocol. */
final class ModeMessages {
  private ModeMessages() {}

  static Protocol.CacheMode toMessage(CacheMode mode) {
    return Protocol.CacheMode.valueOf("CACHE_MODE_" + mode.name());
  }

  static Protocol.AccessMode toMessage(AccessMode mode) {
    return Protocol.AccessMode.valueOf("ACCESS_MODE_" + mode.name());
  }
}
