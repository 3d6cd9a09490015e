package io.nearside.manager;

import io.trino.spi.cache.CacheKey;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A key of Trino's file system that identifies one content of a file. The components of a key are:
 *
 * <pre>
 * catalog, usage, scheme://authority, path segment..., [modification time#length]
 * </pre>
 *
 * <p>Hive, Hudi and Lakehouse append the last component, and Iceberg and Delta Lake do not. A cache
 * manager cannot request a file's status, and is not told of changes by other nodes or engines. The
 * key alone must therefore show that its content cannot be replaced.
 *
 * @param version the last component, or empty for a key that has only a location
 */
record FileKey(String root, List<String> segments, Optional<String> version) {
  private static final int USAGE_INDEX = 1;
  private static final int ROOT_INDEX = 2;
  private static final String USAGE_PREFIX = "filesystem.";

  private static final Pattern VERSION = Pattern.compile("(\\d{4}-[\\d:.T-]+Z)#\\d+");

  /** Matches versions 4 and 7. The other versions can be derived from a name, and so can recur. */
  private static final Pattern RANDOM_UUID =
      Pattern.compile(
          "\\p{XDigit}{8}-\\p{XDigit}{4}-[47]\\p{XDigit}{3}-[89abAB]\\p{XDigit}{3}-\\p{XDigit}{12}");

  /** A Delta table that is recreated in place reuses the names in this directory. */
  private static final String DELTA_LOG_DIRECTORY = "_delta_log";

  /**
   * Object stores record modification times in whole seconds, so a younger file could be replaced
   * without a change to its key.
   */
  private static final Duration MIN_FILE_AGE = Duration.ofSeconds(2);

  /** Returns empty if {@code key} has an unknown form, or could refer to another content later. */
  static Optional<FileKey> parse(CacheKey key, Instant now) {
    List<String> components = key.components();
    if (components.size() <= ROOT_INDEX + 1
        || !components.get(USAGE_INDEX).startsWith(USAGE_PREFIX)) {
      return Optional.empty();
    }
    String root = components.get(ROOT_INDEX);
    List<String> segments = components.subList(ROOT_INDEX + 1, components.size());
    if (segments.contains(DELTA_LOG_DIRECTORY)) {
      return Optional.empty();
    }
    Matcher version = VERSION.matcher(segments.getLast());
    if (segments.size() > 1 && version.matches()) {
      List<String> pathSegments = segments.subList(0, segments.size() - 1);
      return hasMinAge(version.group(1), now)
          ? Optional.of(new FileKey(root, pathSegments, Optional.of(version.group())))
          : Optional.empty();
    }
    // A UUID in a directory's name is not sufficient, because files can be replaced within it.
    return RANDOM_UUID.matcher(segments.getLast()).find()
        ? Optional.of(new FileKey(root, segments, Optional.empty()))
        : Optional.empty();
  }

  String getUri() {
    return root + "/" + String.join("/", segments);
  }

  /** Returns the URI's scheme, which is empty for a path in Hadoop's default file system. */
  String getScheme() {
    return root.substring(0, Math.max(0, root.indexOf("://")));
  }

  /** Returns the text that distinguishes this content from the others that the URI has had. */
  String getContentId() {
    return version.orElse("unique name");
  }

  /**
   * Returns whether a query may read this file while a writer appends to it. Iceberg and Delta Lake
   * refer only to complete files, and an incomplete ORC or Parquet file has no footer.
   */
  boolean isAppendable() {
    String name = segments.getLast();
    return version.isPresent() && !name.endsWith(".parquet") && !name.endsWith(".orc");
  }

  /** Returns false for the time zero, which a file system without modification times reports. */
  private static boolean hasMinAge(String modificationTime, Instant now) {
    try {
      Instant modifiedAt = Instant.parse(modificationTime);
      return modifiedAt.isAfter(Instant.EPOCH) && !modifiedAt.plus(MIN_FILE_AGE).isAfter(now);
    } catch (DateTimeParseException _) {
      return false;
    }
  }
}
