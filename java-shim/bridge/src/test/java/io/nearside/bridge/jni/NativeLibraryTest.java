package io.nearside.bridge.jni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.protocol.Protocol;
import java.nio.file.Paths;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class NativeLibraryTest {
  @Test
  void protocolVersionMismatchIsAStartupError() throws StartupException {
    int version = Protocol.ProtocolVersion.PROTOCOL_VERSION_CURRENT_VALUE;
    NativeLibrary.load(Paths.get(System.getProperty("java.io.tmpdir")));
    assertThatThrownBy(() -> NativeLibrary.checkProtocolVersion(version + 1))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining(
            "the library has protocol version %s, but the classes have version %s",
            version, version + 1);
  }

  @Test
  void unsupportedPlatformErrorListsSupportedPlatforms() {
    assertThatThrownBy(() -> NativeLibrary.openResource("Mac OS X", "aarch64"))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining("does not run on Mac OS X (aarch64)")
        .hasMessageContaining("Linux with glibc 2.28");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/lib64/libc.so.6: version `GLIBC_2.28' not found (required by /tmp/a.so)",
        "Error loading shared library ld-linux-x86-64.so.2: No such file or directory",
        "Error relocating /tmp/a.so: gnu_get_libc_version: symbol not found"
      })
  void incompatibleLibcErrorDoesNotMentionTempDirectory(String linkError) {
    assertThat(
            NativeLibrary.createLoadException(
                new UnsatisfiedLinkError(linkError), Paths.get("/tmp")))
        .hasMessageContaining("Linux with glibc 2.28")
        .hasMessageNotContaining("nearside.temp-directory");
  }

  @Test
  void noexecErrorNamesTempDirectoryProperty() {
    UnsatisfiedLinkError linkError =
        new UnsatisfiedLinkError("/tmp/a.so: failed to map segment from shared object");
    assertThat(NativeLibrary.createLoadException(linkError, Paths.get("/tmp")))
        .hasMessageContaining("nearside.temp-directory");
  }
}
