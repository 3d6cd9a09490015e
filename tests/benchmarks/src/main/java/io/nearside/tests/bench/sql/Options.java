package io.nearside.tests.bench.sql;

import static com.google.common.base.Preconditions.checkArgument;

import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.TrinoInstallation;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/**
 * The options of a SQL benchmark or the demo.
 *
 * @param workDirectory an empty directory for the servers
 * @param dataDirectory the directory that retains generated tables between runs
 * @param scale the TPC-H scale factor
 * @param runCount the number of timed runs for each median
 * @param keepsRunning whether the cluster remains running at the end
 * @param jitMode the compiler settings of the servers; the command line always selects full speed
 * @param baselineJar an earlier nearside-trino jar to compare the current build with
 */
public record Options(
    Path workDirectory,
    Path dataDirectory,
    BigDecimal scale,
    int runCount,
    boolean keepsRunning,
    JitMode jitMode,
    Optional<Path> baselineJar) {
  private static final BigDecimal MIN_SCALE = new BigDecimal("0.01");
  private static final int USAGE_EXIT_CODE = 2;

  /** Parses {@code WORK_DIRECTORY DATA_DIRECTORY [OPTION...]}, or exits with an error message. */
  public static Options parseOrExit(String[] arguments, int defaultRunCount) {
    return parseOrExit(arguments, defaultRunCount, false);
  }

  /** Like {@link #parseOrExit}, but also accepts {@code --baseline-jar}. */
  static Options parseWithBaselineJarOrExit(String[] arguments, int defaultRunCount) {
    return parseOrExit(arguments, defaultRunCount, true);
  }

  /** Returns the heading of a report on Trino, with the conditions of the measurement. */
  String formatHeading(String title) {
    return formatHeading(title, getTrinoName());
  }

  String formatHeading(String title, String engineName) {
    return "%n## %s%n%n%s at scale %s on %d cores, medians of %d runs."
        .formatted(title, engineName, scale, Runtime.getRuntime().availableProcessors(), runCount);
  }

  /** Returns the name and release of the Trino that the benchmarks run. */
  static String getTrinoName() {
    return "Trino " + TrinoInstallation.get().getRelease();
  }

  static Options parseArguments(
      Iterator<String> arguments, int defaultRunCount, boolean acceptsBaselineJar) {
    Path workDirectory = Path.of(arguments.next()).toAbsolutePath();
    Path dataDirectory = Path.of(arguments.next()).toAbsolutePath();
    BigDecimal scale = BigDecimal.ONE;
    int runCount = defaultRunCount;
    boolean keepsRunning = false;
    Optional<Path> baselineJar = Optional.empty();
    while (arguments.hasNext()) {
      String option = arguments.next();
      switch (option) {
        case "--scale" -> scale = parseNumber(option, arguments, MIN_SCALE);
        case "--runs" -> runCount = parseNumber(option, arguments, BigDecimal.ONE).intValue();
        case "--keep" -> keepsRunning = true;
        case "--baseline-jar" -> {
          checkArgument(acceptsBaselineJar, "Only dashboard, tpch and tpcds support %s", option);
          baselineJar = Optional.of(parseFilePath(option, arguments));
        }
        default ->
            throw new IllegalArgumentException(
                "Unknown option %s: expected --scale N, --runs N, --keep or --baseline-jar PATH"
                    .formatted(option));
      }
    }
    checkArgument(
        !keepsRunning || baselineJar.isEmpty(), "--keep cannot be combined with --baseline-jar");
    return new Options(
        workDirectory,
        dataDirectory,
        scale,
        runCount,
        keepsRunning,
        JitMode.FULL_SPEED,
        baselineJar);
  }

  private static Options parseOrExit(
      String[] arguments, int defaultRunCount, boolean acceptsBaselineJar) {
    try {
      return parseArguments(List.of(arguments).iterator(), defaultRunCount, acceptsBaselineJar);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage());
      System.exit(USAGE_EXIT_CODE);
      throw e;
    }
  }

  private static BigDecimal parseNumber(
      String option, Iterator<String> arguments, BigDecimal minimum) {
    String value = arguments.hasNext() ? arguments.next() : "";
    checkArgument(
        value.matches("\\d+(\\.\\d+)?") && new BigDecimal(value).compareTo(minimum) >= 0,
        "Invalid value '%s' for %s: expected a number of at least %s",
        value,
        option,
        minimum);
    return new BigDecimal(value);
  }

  private static Path parseFilePath(String option, Iterator<String> arguments) {
    Path path = Path.of(arguments.hasNext() ? arguments.next() : "").toAbsolutePath();
    checkArgument(
        Files.isRegularFile(path), "Invalid value for %s: %s is not a file", option, path);
    return path;
  }
}
