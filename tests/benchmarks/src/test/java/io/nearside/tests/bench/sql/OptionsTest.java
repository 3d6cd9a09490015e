package io.nearside.tests.bench.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class OptionsTest {
  @Test
  void acceptsBaselineJarOnlyWhereItIsSupported(@TempDir Path directory) throws IOException {
    Path jar = Files.createFile(directory.resolve("nearside.jar"));
    List<String> arguments = List.of("work", "data", "--baseline-jar", jar.toString());

    assertThat(Options.parseArguments(arguments.iterator(), 3, true).baselineJar()).contains(jar);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Options.parseArguments(arguments.iterator(), 3, false))
        .withMessageContaining("Only dashboard");
  }

  @Test
  void rejectsMissingBaselineJar(@TempDir Path directory) {
    List<String> arguments =
        List.of("work", "data", "--baseline-jar", directory.resolve("missing.jar").toString());

    assertThatIllegalArgumentException()
        .isThrownBy(() -> Options.parseArguments(arguments.iterator(), 3, true))
        .withMessageContaining("missing.jar is not a file");
  }
}
