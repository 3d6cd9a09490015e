package io.nearside.tests.bench.presto;

import java.io.File;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Compares Nearside with PrestoDB's Alluxio cache, on Java 8 and the server's jars, with no server.
 */
public final class PrestoReadBenchmarks {
  /** The section of the published results. */
  static final String SECTION = "PrestoDB's file system";

  /** The modification time of every source file. It is old enough for admission. */
  static final long MODIFIED_MILLIS = 1_000_000_000_000L;

  private PrestoReadBenchmarks() {}

  /** The only argument is an empty work directory. */
  public static void main(String[] arguments) throws Exception {
    // Alluxio logs every new cache directory as a failure.
    Logger.getLogger("").setLevel(Level.OFF);
    File workDirectory = new File(arguments[0]);
    new PrestoHitBenchmark().run(workDirectory);
    PrestoRestartBenchmark.run(workDirectory);
    // Alluxio leaves non-daemon threads running.
    System.exit(0);
  }
}
