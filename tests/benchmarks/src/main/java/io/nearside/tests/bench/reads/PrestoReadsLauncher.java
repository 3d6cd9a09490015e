package io.nearside.tests.bench.reads;

import com.google.common.base.Splitter;
import io.nearside.tests.fixtures.Java8;
import io.nearside.tests.fixtures.PrestoNode;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Starts the benchmarks of the {@code presto} source set, which need Java 8 and PrestoDB's class
 * path.
 */
public final class PrestoReadsLauncher {
  private PrestoReadsLauncher() {}

  /**
   * The arguments are an empty work directory and a file that contains the benchmarks' class path.
   */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    Path workDirectory = Path.of(arguments[0]);
    List<Path> classPath = new ArrayList<>(PrestoNode.getConnectorClassPath());
    Splitter.on(File.pathSeparator)
        .split(Files.readString(Path.of(arguments[1])))
        .forEach(entry -> classPath.add(Path.of(entry)));
    List<String> javaArguments =
        List.of(
            "-Xms6g",
            "-Xmx6g",
            "-XX:+UseG1GC",
            "-XX:G1HeapRegionSize=32M",
            "-Dfile.encoding=UTF-8",
            "io.nearside.tests.bench.presto.PrestoReadBenchmarks",
            workDirectory.toString());
    Process process =
        new ProcessBuilder(Java8.buildCommand(workDirectory, classPath, javaArguments))
            .inheritIO()
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    System.exit(process.waitFor());
  }
}
