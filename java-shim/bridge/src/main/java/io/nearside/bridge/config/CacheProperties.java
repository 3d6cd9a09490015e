package io.nearside.bridge.config;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses the configuration properties that Trino, PrestoDB and Hadoop clients have in common.
 *
 * <p>A blank value counts as unset. An invalid value causes an {@link IllegalArgumentException}
 * whose message names the property. This class is not thread-safe.
 */
public final class CacheProperties {
  public static final String ENABLED = "fs.cache.enabled";
  public static final String DIRECTORIES = "fs.cache.directories";
  public static final String MAX_SIZES = "fs.cache.max-sizes";
  public static final String MAX_PERCENTAGES = "fs.cache.max-disk-usage-percentages";
  public static final String PAGE_SIZE = "fs.cache.page-size";
  public static final String TTL = "fs.cache.ttl";
  public static final String KMS_DATA_ON_DISK = "nearside.kms-data-on-disk";
  public static final String MEMORY_SIZE = "nearside.memory-size";
  public static final String NAMESPACE = "nearside.namespace";
  public static final String RULES_FILE = "nearside.rules-file";
  public static final String STATE_DIRECTORY = "nearside.state-directory";
  public static final String TEMP_DIRECTORY = "nearside.temp-directory";
  public static final String WORKER_GRACE_PERIOD = "nearside.worker-grace-period";

  /**
   * The regular expression for the names of Nearside's properties. It ignores letter case, so that
   * {@link #rejectUnusedProperties} reports a name with the wrong case.
   */
  public static final String NAME_REGEX = "(?i)^(nearside|fs\\.cache)\\..*";

  private static final Pattern QUANTITY = Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?)\\s*(\\w+)");

  private enum SizeUnit {
    B,
    KB,
    MB,
    GB,
    TB,
    PB;

    @SuppressWarnings("EnumOrdinal") // Each unit is 1,024 times the previous one.
    BigDecimal getBytes() {
      return BigDecimal.valueOf(1024).pow(ordinal());
    }
  }

  private enum DurationUnit {
    NS("0.000001"),
    US("0.001"),
    MS("1"),
    S("1000"),
    M("60000"),
    H("3600000"),
    D("86400000");

    private final BigDecimal millis;

    DurationUnit(String millis) {
      this.millis = new BigDecimal(millis);
    }
  }

  private final Map<String, String> values = new TreeMap<>();
  private final Set<String> usedNames = new TreeSet<>();

  /** Ignores the entries of {@code properties} whose names do not match {@link #NAME_REGEX}. */
  public CacheProperties(Map<String, String> properties) {
    properties.forEach((name, value) -> {
      if (isCacheProperty(name)) {
        values.put(name, value.trim());
      }
    });
  }

  public static boolean isCacheProperty(String name) {
    return name.matches(NAME_REGEX);
  }

  public boolean isEnabled() {
    return getValue(ENABLED, CacheProperties::parseBoolean).orElse(true);
  }

  /**
   * Parses the properties that apply to both query engines and Hadoop clients.
   *
   * @param endpoints the result of {@link #formatEndpoints}, or an empty string
   */
  public CacheSettings createSettings(String cacheName, String endpoints) {
    CacheSettings settings =
        new CacheSettings(cacheName, endpoints)
            .setDisks(
                getList(DIRECTORIES, Function.identity()),
                getList(MAX_SIZES, CacheProperties::parseBytes),
                getList(MAX_PERCENTAGES, CacheProperties::parseCount));
    // The page size is accepted for compatibility with Trino's cache, and has no effect.
    getValue(PAGE_SIZE, CacheProperties::parseBytes);
    getValue(TTL, CacheProperties::parseDuration).ifPresent(settings::setTtl);
    getValue(MEMORY_SIZE, CacheProperties::parseBytes).ifPresent(settings::setMemoryBytes);
    getValue(KMS_DATA_ON_DISK, CacheProperties::parseBoolean)
        .ifPresent(settings::setKmsDataOnDiskAllowed);
    getValue(RULES_FILE, Paths::get).ifPresent(settings::setRulesFile);
    getValue(TEMP_DIRECTORY, Paths::get).ifPresent(settings::setTempDirectory);
    return settings;
  }

  /**
   * Parses the properties of {@link #createSettings} and those that apply only to a query engine's
   * catalog. The result has a state directory only if {@code isCoordinator} is true.
   */
  public CacheSettings createCatalogSettings(
      String catalogName, String endpoints, boolean isCoordinator) {
    CacheSettings settings = createSettings(catalogName, endpoints);
    getValue(NAMESPACE, Function.identity()).ifPresent(settings::setNamespace);
    getValue(WORKER_GRACE_PERIOD, CacheProperties::parseDuration)
        .ifPresent(settings::setWorkerGrace);
    Path stateDirectory =
        getValue(STATE_DIRECTORY, Paths::get)
            .orElseGet(() -> Paths.get(System.getProperty("node.data-dir", ""), "var", "nearside"));
    return isCoordinator ? settings.setStateDirectory(stateDirectory) : settings;
  }

  /** Parses the properties of {@link #createSettings} and those of a cache that opens paths. */
  public CacheSettings createPathSettings(String cacheName) {
    CacheSettings settings = createSettings(cacheName, "");
    getValue(STATE_DIRECTORY, Paths::get).ifPresent(settings::setStateDirectory);
    return settings;
  }

  /** Parses the property {@code name} with {@code parser}, and marks it as used. */
  public <T> Optional<T> getValue(String name, Function<String, T> parser) {
    usedNames.add(name);
    String value = values.getOrDefault(name, "");
    try {
      return value.isEmpty() ? Optional.empty() : Optional.of(parser.apply(value));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          String.format("Invalid value '%s' for %s: %s", value, name, e.getMessage()));
    }
  }

  /** Returns the names of all properties that have been requested so far, set or not. */
  public Set<String> getUsedNames() {
    return Collections.unmodifiableSet(usedNames);
  }

  /** Fails if a property is set that has not been requested. The message names {@code hostName}. */
  public void rejectUnusedProperties(String hostName) {
    Set<String> unusedNames = new TreeSet<>(values.keySet());
    unusedNames.removeAll(usedNames);
    if (!unusedNames.isEmpty()) {
      throw new IllegalArgumentException(
          String.format("Nearside for %s has no setting %s", hostName, unusedNames));
    }
  }

  /** Fails if one of the properties {@code names} is present with a blank value. */
  public void rejectBlankValues(String... names) {
    for (String name : names) {
      if ("".equals(values.get(name))) {
        throw new IllegalArgumentException(
            "Invalid value '' for " + name + ": set a value or remove the property");
      }
    }
  }

  /**
   * Formats the properties that determine which storage system a URI refers to. The result is part
   * of every cache key, so a change to this format makes all existing entries unreachable.
   *
   * @param names the property names in a fixed order; those absent from {@code properties} are
   *     omitted
   */
  public static String formatEndpoints(List<String> names, Map<String, String> properties) {
    return names.stream()
        .filter(properties::containsKey)
        .map(name -> name + "=" + properties.get(name))
        .collect(joining("\n"));
  }

  /** Parses an integer from 1 to 999. */
  public static int parseCount(String value) {
    if (!value.matches("\\+?0*[1-9]\\d{0,2}")) {
      throw new IllegalArgumentException("expected an integer from 1 to 999");
    }
    return Integer.parseInt(value);
  }

  static Duration parseDuration(String value) {
    return Duration.ofMillis(
        parseQuantity(
            value,
            DurationUnit.values(),
            unit -> unit.millis,
            "expected a duration such as 90s, 10m, 12h or 7d"));
  }

  static long parseBytes(String value) {
    return parseQuantity(
        value, SizeUnit.values(), SizeUnit::getBytes, "expected a size such as 512MB or 1.5TB");
  }

  private static boolean parseBoolean(String value) {
    if (!value.matches("(?i)true|false")) {
      throw new IllegalArgumentException("expected true or false");
    }
    return Boolean.parseBoolean(value);
  }

  private static <U extends Enum<U>> long parseQuantity(
      String value, U[] units, Function<U, BigDecimal> multiplier, String syntaxError) {
    Matcher matcher = QUANTITY.matcher(value.toUpperCase(Locale.ROOT));
    if (!matcher.matches()) {
      throw new IllegalArgumentException(syntaxError);
    }
    U unit =
        Arrays.stream(units)
            .filter(candidate -> candidate.name().equals(matcher.group(2)))
            .findFirst()
            .orElseThrow(() -> new IllegalArgumentException(syntaxError));
    BigDecimal quantity = new BigDecimal(matcher.group(1)).multiply(multiplier.apply(unit));
    if (quantity.compareTo(BigDecimal.valueOf(Long.MAX_VALUE)) > 0) {
      throw new IllegalArgumentException("the value overflows a 64-bit integer");
    }
    return quantity.longValue();
  }

  /** Like {@link #getValue}, for a comma-separated list. An unset property is an empty list. */
  public <T> List<T> getList(String name, Function<String, T> elementParser) {
    return getValue(
            name,
            value ->
                Arrays.stream(value.split(",", -1))
                    .map(String::trim)
                    .filter(element -> !element.isEmpty())
                    .map(elementParser)
                    .collect(toList()))
        .orElse(Collections.emptyList());
  }
}
