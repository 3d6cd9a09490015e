package io.nearside.bridge.file;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

final class TailReaderTest {
  private static final int FILE_BYTES = 1 << 20;

  /** For a table's first file, the cache prefetches 1/32 of the file. */
  private static final int PREFETCH_BYTES = FILE_BYTES / 32;

  private final InMemoryRemoteFile remote = new InMemoryRemoteFile(FILE_BYTES);
  private NearsideCache cache;
  private CachedFile file;
  private TailReader reader;

  @BeforeEach
  void openFile() throws Exception {
    cache =
        NearsideCache.open(
            new CacheSettings("tail", "").setLocalNode("node", "host").setMemoryBytes(64 << 20));
    file = remote.open(cache);
    reader = new TailReader(file, remote);
  }

  @AfterEach
  void closeFile() throws IOException {
    file.close();
    cache.close();
  }

  @Test
  void positionedReadPrefetchesButReturnsOnlyTheRequestedRange() throws IOException {
    byte[] buffer = new byte[102];
    assertThat(reader.isFirstTailRead(FILE_BYTES - 101, 100)).isFalse();
    assertThat(reader.isFirstTailRead(FILE_BYTES - 100, 100)).isTrue();

    assertThat(reader.readExactly(buffer, 1, 100)).isEqualTo(100);

    assertThat(Arrays.copyOfRange(buffer, 1, 101)).isEqualTo(getLastBytes(100));
    assertThat(remote.getFetchedBytes()).isEqualTo(PREFETCH_BYTES);
    assertThat(reader.isFirstTailRead(FILE_BYTES - 100, 100)).isFalse();
  }

  @Test
  void positionedReadOfATruncatedFileReturnsNoBytes() throws IOException {
    TailReader truncated = new TailReader(file, new InMemoryRemoteFile(FILE_BYTES - 200));

    assertThat(truncated.readExactly(new byte[100], 0, 100)).isZero();
  }

  @Test
  void secondTailReadIsServedFromThePrefetchedBytes() throws IOException {
    assertThat(readUpTo(100)).isEqualTo(getLastBytes(100));
    assertThat(readUpTo(PREFETCH_BYTES)).isEqualTo(getLastBytes(PREFETCH_BYTES));

    assertThat(remote.getFetchedBytes()).isEqualTo(PREFETCH_BYTES);
  }

  @Test
  void tailThatIsLongerThanThePrefetchIsReadInFull() throws IOException {
    readUpTo(100);

    assertThat(readUpTo(FILE_BYTES + 1)).isEqualTo(remote.getBytes());
  }

  private byte[] readUpTo(int maxLength) throws IOException {
    byte[] buffer = new byte[maxLength];
    int bytesRead =
        reader.readUpTo(
            (target, offset, length) -> remote.read(FILE_BYTES - length, target, offset, length),
            buffer,
            0,
            maxLength);
    return Arrays.copyOf(buffer, bytesRead);
  }

  private byte[] getLastBytes(int length) {
    return remote.getRange(FILE_BYTES - length, length);
  }
}
