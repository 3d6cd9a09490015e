package io.nearside.tests.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.bench.sql.Options;
import io.nearside.tests.fixtures.JitMode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class DemoTest {
  @Test
  void reportsNoRemoteReadsForWarmQueriesAndStopsItsServers()
      throws IOException, InterruptedException {
    Path directory = Path.of(System.getProperty("nearside.servers"), "demo");
    Set<ProcessHandle> otherServers = ProcessHandle.current().children().collect(toSet());
    ByteArrayOutputStream output = new ByteArrayOutputStream();

    Demo.run(
        new Options(
            directory,
            directory.resolve("tpch"),
            new BigDecimal("0.01"),
            1,
            false,
            JitMode.QUICK_START,
            Optional.empty()),
        new PrintStream(output, true, UTF_8));

    assertThat(output.toString(UTF_8))
        .contains("[8/8] lineitem")
        .containsPattern("Nearside cold \\| +Nearside warm \\|\n")
        .containsPattern("TPC-H Q6 .* ms, +[\\d.]+ MB \\| +\\d+ ms, +0 B \\|\n")
        .containsPattern("logs: JSON path .* ms, +[\\d.]+ [kM]B \\| +\\d+ ms, +0 B \\|\n");
    assertThat(ProcessHandle.current().children()).isSubsetOf(otherServers);
  }
}
