package io.nearside.bridge.config;

/** The credentials with which a query reads storage. */
public enum AccessMode {
  /** The catalog's own account. */
  CATALOG,
  /** The user's credentials. A hit requires an access check for each file. */
  USER,
  /** An encryption key that storage does not keep. Every read bypasses the cache. */
  SECRET_KEY
}
