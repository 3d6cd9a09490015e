package io.nearside.tests.bench.reads;

import java.nio.file.Path;
import java.util.logging.Logger;

/** The entry point of the benchmarks in this package. */
public final class ReadBenchmarks {
  private ReadBenchmarks() {}

  /** The arguments are the benchmark's name and an empty work directory. */
  public static void main(String[] arguments) throws Exception {
    Logger.getLogger("").setLevel(java.util.logging.Level.WARNING);
    Path workDirectory = Path.of(arguments[1]);
    switch (arguments[0]) {
      case "reads" -> new HitBenchmark(workDirectory).run();
      case "files" -> new SmallFilesBenchmark(workDirectory).run();
      default -> throw new IllegalArgumentException("Unknown benchmark: " + arguments[0]);
    }
    // The built-in cache leaves non-daemon threads running.
    System.exit(0);
  }
}
