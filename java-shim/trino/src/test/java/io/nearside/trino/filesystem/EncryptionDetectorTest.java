package io.nearside.trino.filesystem;

import static io.nearside.trino.TestCaches.createSettings;
import static io.nearside.trino.TestCaches.openSplit;
import static io.nearside.trino.TestCaches.waitUntilZero;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.file.FileVersion;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.local.LocalFileSystem;
import io.trino.filesystem.memory.MemoryFileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
final class EncryptionDetectorTest {
  private static final int FILE_BYTES = 1 << 20;

  /** Trino's in-memory file system represents any file system with an unknown reader class. */
  @ParameterizedTest
  @CsvSource({"local, true", "memory, false"})
  void onlyKnownReaderIsCachedOnDisk(
      String scheme, boolean isExpectedOnDisk, @TempDir Path directory) throws Exception {
    TrinoFileSystem fileSystem =
        scheme.equals("local")
            ? new LocalFileSystem(Files.createDirectory(directory.resolve("files")))
            : new MemoryFileSystem();
    Location location = Location.of(scheme + ":///file");
    fileSystem.newOutputFile(location).createOrOverwrite(new byte[FILE_BYTES]);
    SplitStorage storage =
        new SplitStorage() {
          @Override
          public TrinoFileSystem getFileSystem() {
            return fileSystem;
          }

          @Override
          public FileVersion getFileVersion(TrinoInputFile file) {
            return FileVersion.ofImmutableFile(FILE_BYTES, "content-id");
          }
        };
    CacheSettings settings =
        createSettings(scheme)
            .setDisks(
                List.of(directory.resolve("cache").toString()), List.of(32L << 20), List.of());

    try (NearsideCache cache = NearsideCache.open(settings);
        SplitFiles files = openSplit(cache, "query", storage);
        TrinoInput input = files.openInput(fileSystem.newInputFile(location))) {
      waitUntilZero(cache, "recovering");
      input.readFully(0, new byte[FILE_BYTES], 0, FILE_BYTES);
      waitUntilZero(cache, "pending_fill_bytes");
      input.readFully(0, new byte[FILE_BYTES], 0, FILE_BYTES);

      assertThat(cache.getStatistics()).containsEntry("hits", 1L);
      assertThat(cache.getStatistics().get("disk_used_bytes") >= FILE_BYTES)
          .isEqualTo(isExpectedOnDisk);
    }
  }
}
