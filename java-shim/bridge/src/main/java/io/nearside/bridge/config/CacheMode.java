package io.nearside.bridge.config;

/** How a query uses the cache. */
public enum CacheMode {
  AUTO,
  OFF,
  READ_ONLY,
  FILL,
  /** For automatic preloads: like {@link #FILL}, for the splits that {@link #AUTO} would admit. */
  FILL_IF_ADMITTED
}
