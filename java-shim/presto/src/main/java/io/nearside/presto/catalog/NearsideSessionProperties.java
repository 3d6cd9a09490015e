package io.nearside.presto.catalog;

import static com.facebook.presto.common.type.VarcharType.VARCHAR;
import static com.facebook.presto.spi.StandardErrorCode.INVALID_SESSION_PROPERTY;

import com.facebook.presto.hive.HiveSessionProperties;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.session.PropertyMetadata;
import io.nearside.bridge.config.CacheMode;
import java.util.Locale;

/** The session property that Nearside adds to a catalog. */
public final class NearsideSessionProperties {
  private static final String CACHE_MODE_NAME = "cache_mode";

  public static final PropertyMetadata<CacheMode> CACHE_MODE =
      new PropertyMetadata<>(
          CACHE_MODE_NAME,
          "Whether the query reads from and writes to the cache: auto, off, read_only or fill",
          VARCHAR,
          CacheMode.class,
          CacheMode.AUTO,
          false,
          value -> parseCacheMode((String) value),
          CacheMode::name);

  private NearsideSessionProperties() {}

  /** Returns {@link CacheMode#OFF} also if Presto's {@code cache_enabled} property is false. */
  public static CacheMode getCacheMode(ConnectorSession session) {
    return HiveSessionProperties.isCacheEnabled(session)
        ? session.getProperty(CACHE_MODE_NAME, CacheMode.class)
        : CacheMode.OFF;
  }

  private static CacheMode parseCacheMode(String value) {
    if (!value.matches("(?i)auto|off|read_only|fill")) {
      throw new PrestoException(
          INVALID_SESSION_PROPERTY,
          String.format(
              "Invalid value '%s' for %s: expected auto, off, read_only or fill",
              value, CACHE_MODE_NAME));
    }
    return CacheMode.valueOf(value.toUpperCase(Locale.ROOT));
  }
}
