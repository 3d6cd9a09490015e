package io.nearside.trino.filesystem;

import static io.nearside.trino.TestCaches.createSettings;
import static io.nearside.trino.TestCaches.openSplit;
import static io.nearside.trino.TestCaches.waitUntilZero;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.NearsideCache;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import io.trino.filesystem.local.LocalFileSystem;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
final class CachingFileSystemTest {
  private static final Location LOCATION = Location.of("local:///file");
  private static final Instant LISTED_TIME = Instant.ofEpochSecond(1_000_000);

  @TempDir Path directory;
  private NearsideCache cache;
  private TrinoFileSystem fileSystem;
  private SplitFiles split;
  private TrinoInputFile listedFile;

  @BeforeEach
  void setUp() throws Exception {
    cache = NearsideCache.open(createSettings("test"));
    fileSystem = new CachingFileSystem(new LocalFileSystem(directory));
    split = openSplit(cache, "query", () -> fileSystem);
    writeFile("0123456789", LISTED_TIME);
    listedFile = fileSystem.newInputFile(LOCATION, 10, LISTED_TIME);
  }

  @AfterEach
  void tearDown() throws IOException {
    split.close();
    cache.close();
  }

  @Test
  void cacheHitsDoNotAccessStorage() throws Exception {
    assertThat(split.callInScope(listedFile::newInput).readTail(99).toStringUtf8())
        .isEqualTo("0123456789");
    waitUntilZero(cache, "pending_fill_bytes");
    Files.delete(directory.resolve("file"));

    TrinoInput input = split.callInScope(listedFile::newInput);
    assertThat(input.readFully(2, 3).toStringUtf8()).isEqualTo("234");
    assertThat(input.readTail(4).toStringUtf8()).isEqualTo("6789");
    assertThatThrownBy(() -> input.readFully(8, 3)).isInstanceOf(EOFException.class);
    assertThat(split.callInScope(listedFile::newStream)).hasContent("0123456789");
    assertThat(split.getMetrics().getMetrics())
        .containsKeys("nearsideHits", "nearsideRemoteReadBytes");
  }

  @Test
  void streamSatisfiesTrinoInputStreamContract() throws Exception {
    TrinoInputStream stream = split.callInScope(listedFile::newStream);
    assertThat(stream.skip(3)).isEqualTo(3);
    assertThat(stream.read()).isEqualTo('3');
    assertThat(stream.available()).isEqualTo(6);
    assertThat(stream.skip(99)).isEqualTo(6);
    assertThat(stream.read()).isEqualTo(-1);
    assertThatThrownBy(() -> stream.seek(11)).isInstanceOf(EOFException.class);
    assertThatThrownBy(() -> stream.seek(-1)).isInstanceOf(IOException.class);
    assertThat(stream.getPosition()).isEqualTo(10);
    stream.seek(1);
    assertThat(new String(stream.readAllBytes(), UTF_8)).isEqualTo("123456789");
    stream.close();
    assertThatThrownBy(stream::read).isInstanceOf(IOException.class);
  }

  @Test
  void fileReplacedAfterListingIsReadButNotAdmitted() throws Exception {
    writeFile("abcdefghij", LISTED_TIME.plusSeconds(1));
    assertThat(split.callInScope(listedFile::newStream)).hasContent("abcdefghij");
    waitUntilZero(cache, "pending_fill_bytes");
    writeFile("0123456789", LISTED_TIME);
    try (SplitFiles laterSplit = openSplit(cache, "query", () -> fileSystem)) {
      assertThat(laterSplit.callInScope(listedFile::newStream)).hasContent("0123456789");
    }
    assertThat(cache.getStatistics()).containsEntry("changed_files", 1L).containsEntry("hits", 0L);
  }

  @Test
  void readsOutsideSplitBypassCache() throws IOException {
    assertThat(listedFile.newStream()).hasContent("0123456789");
    assertThat(cache.getStatistics()).containsEntry("misses", 0L);
  }

  private void writeFile(String content, Instant modifiedTime) throws IOException {
    Files.setLastModifiedTime(
        Files.writeString(directory.resolve("file"), content), FileTime.from(modifiedTime));
  }
}
