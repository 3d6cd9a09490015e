package io.nearside.tests.bench.latency;

import static com.google.common.base.Verify.verify;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import io.nearside.tests.bench.Workload;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Times the subcommands of the executable that the environment variable {@code NEARSIDE_CLI} names.
 */
public final class CliLatencies {
  private static final String SECTION = "The CLI";
  private static final int RUN_COUNT = 3;

  private final String executable =
      requireNonNull(System.getenv("NEARSIDE_CLI"), "NEARSIDE_CLI is not set");
  private final LatencyReport report;

  public CliLatencies(LatencyReport report) {
    this.report = report;
  }

  /**
   * The built-in cache has no CLI, so the baselines run standard tools on {@code builtInDirectory}.
   */
  public void measureDirectoryCommands(String input, Path nearsideDirectory, Path builtInDirectory)
      throws Exception {
    report.compareOperations(
        new Workload(SECTION, "inspect", input),
        RUN_COUNT,
        () -> runProgram(executable, "inspect", nearsideDirectory),
        "du",
        () -> runProgram("du", "-s", builtInDirectory));
    report.compareOperations(
        new Workload(SECTION, "verify", input),
        RUN_COUNT,
        () -> runProgram(executable, "verify", nearsideDirectory),
        "cksum",
        () -> runProgram("find", builtInDirectory, "-type", "f", "-exec", "cksum", "{}", "+"));
  }

  /** Times the subcommands that read an access history or a rules file, on generated ones. */
  public void measurePolicyCommands(Path workDirectory, int tableCount) throws Exception {
    Path directory = Files.createDirectories(workDirectory.resolve("commands-" + tableCount));
    Path history = directory.resolve("history");
    runProgram(
        executable,
        "simulate",
        "workload",
        "--save",
        history,
        "--tables",
        tableCount,
        "--partitions",
        30,
        "--queries",
        10 * tableCount,
        "--days",
        15,
        "--seed",
        201);
    Path rulesFile =
        Files.writeString(
            directory.resolve("rules.json"),
            IntStream.range(0, tableCount)
                .mapToObj("{\"table\": \"t%s_.*\", \"quota\": \"1GB\"}"::formatted)
                .collect(joining(",", "{\"rules\": [", "]}")));

    String input = "%,d tables".formatted(tableCount);
    measureSubcommand(
        "advise", input, history, "--capacity", "10TB", "-o", directory.resolve("plan.json"));
    measureSubcommand(
        "report", input, history, "--capacity", "10TB", "-o", directory.resolve("page.html"));
    measureSubcommand("simulate history", input, history, "--capacity", "10TB");
    measureSubcommand("check-rules", input, rulesFile);
  }

  /** Times the invalidation of one path in the state directory of a Hadoop client. */
  public void measureInvalidation(Path stateDirectory) throws Exception {
    measureSubcommand("invalidate", "one path", "hdfs://namenode/sales", stateDirectory);
  }

  /** Runs the subcommand only once, because some take a minute. */
  private void measureSubcommand(String subcommand, String input, Object... arguments)
      throws Exception {
    Object[] allArguments =
        Stream.concat(Splitter.on(' ').splitToStream(subcommand), Stream.of(arguments)).toArray();
    report.measureOperation(
        new Workload(SECTION, subcommand, input), 1, () -> runProgram(executable, allArguments));
  }

  private static void runProgram(String program, Object... arguments)
      throws IOException, InterruptedException {
    List<String> command =
        Stream.concat(Stream.of(program), Stream.of(arguments)).map(Object::toString).toList();
    int exitCode =
        new ProcessBuilder(command)
            .redirectOutput(Redirect.DISCARD)
            .redirectError(Redirect.INHERIT)
            .start()
            .waitFor();
    verify(exitCode == 0, "%s exited with code %s", command, exitCode);
  }
}
