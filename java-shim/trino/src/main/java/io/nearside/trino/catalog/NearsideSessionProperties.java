package io.nearside.trino.catalog;

import static io.trino.spi.session.PropertyMetadata.booleanProperty;
import static io.trino.spi.session.PropertyMetadata.enumProperty;

import io.nearside.bridge.config.CacheMode;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.session.PropertyMetadata;
import java.util.List;

/** The session properties that Nearside adds to a catalog. */
public final class NearsideSessionProperties {
  private static final String CACHE_MODE = "cache_mode";
  private static final String SCAN_CACHE_ENABLED = "scan_cache_enabled";
  private static final String EXPRESSION_PUSHDOWN_ENABLED = "expression_pushdown_enabled";

  public static final List<PropertyMetadata<?>> PROPERTIES =
      List.of(
          enumProperty(
              CACHE_MODE,
              "Whether the query reads from the cache and adds data to it",
              SessionCacheMode.class,
              SessionCacheMode.AUTO,
              false),
          booleanProperty(
              SCAN_CACHE_ENABLED,
              "Serve ORC and Parquet scans from cached columns and filtered rows",
              true,
              false),
          booleanProperty(
              EXPRESSION_PUSHDOWN_ENABLED,
              "Evaluate filter expressions on cached columns",
              true,
              false));

  /** The values of {@link CacheMode} that a user can select. */
  private enum SessionCacheMode {
    AUTO,
    OFF,
    READ_ONLY,
    FILL
  }

  private NearsideSessionProperties() {}

  public static CacheMode getCacheMode(ConnectorSession session) {
    return CacheMode.valueOf(session.getProperty(CACHE_MODE, SessionCacheMode.class).name());
  }

  public static boolean isScanCacheEnabled(ConnectorSession session) {
    return session.getProperty(SCAN_CACHE_ENABLED, Boolean.class);
  }

  public static boolean isExpressionPushdownEnabled(ConnectorSession session) {
    return session.getProperty(EXPRESSION_PUSHDOWN_ENABLED, Boolean.class);
  }
}
