package io.nearside.bridge.file;

import static io.nearside.bridge.InMemoryRemoteFile.waitUntilZero;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
final class SequentialReaderTest {
  @Test
  void randomSeeksAndReadsReturnTheFileContent() throws Exception {
    Random random = new Random(1);
    try (NearsideCache cache = openCache()) {
      for (int length : new int[] {0, 1, 65_535, 65_536, 65_537, 700_000}) {
        InMemoryRemoteFile remote = new InMemoryRemoteFile(length);
        try (CachedFile file = remote.open(cache)) {
          SequentialReader reader = new SequentialReader(file, remote);
          for (int iteration = 0; iteration < 300; iteration++) {
            if (random.nextInt(3) == 0) {
              reader.seek(random.nextInt(length + 1));
            }
            int position = (int) reader.getPosition();
            assertThat(reader.read())
                .isEqualTo(position < length ? remote.getBytes()[position++] & 0xff : -1);
            byte[] buffer = new byte[1 + random.nextInt(100_000)];
            int bytesRead = reader.read(buffer, 0, buffer.length);
            if (position == length) {
              assertThat(bytesRead).isEqualTo(-1);
            } else {
              assertThat(bytesRead).isPositive();
              assertThat(Arrays.copyOf(buffer, bytesRead))
                  .isEqualTo(remote.getRange(position, bytesRead));
            }
          }
        }
      }
    }
  }

  @Test
  void coldScanHasBoundedReadAheadAndWarmScanFetchesNothing() throws Exception {
    InMemoryRemoteFile remote = new InMemoryRemoteFile(20_000_000);
    try (NearsideCache cache = openCache()) {
      for (int length : new int[] {10, 3_000_000, 20_000_001}) {
        scanFile(cache, remote, remote, length);
        assertThat(remote.getFetchedBytes()).isLessThanOrEqualTo(length + length / 8 + 65_536);
      }
      RemoteReader failingReader =
          (position, buffer, offset, length) -> {
            throw new IOException("A warm scan must not call storage");
          };
      assertThat(scanFile(cache, remote, failingReader, Integer.MAX_VALUE))
          .isEqualTo(remote.getBytes());
    }
  }

  @Test
  void fileUnderConstructionIsReadPastItsListedLength() throws Exception {
    InMemoryRemoteFile listed = new InMemoryRemoteFile(131_072);
    InMemoryRemoteFile actual = new InMemoryRemoteFile(300_000);
    try (NearsideCache cache = openCache()) {
      assertThat(scanFile(cache, listed, actual, Integer.MAX_VALUE)).isEqualTo(actual.getBytes());
      assertThat(scanFile(cache, listed, actual, Integer.MAX_VALUE)).isEqualTo(actual.getBytes());
    }
  }

  private static NearsideCache openCache() throws StartupException {
    return NearsideCache.open(
        new CacheSettings("test", "").setLocalNode("node", "host").setMemoryBytes(64 << 20));
  }

  private static byte[] scanFile(
      NearsideCache cache, InMemoryRemoteFile listed, RemoteReader remote, int maxBytes)
      throws Exception {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    try (CachedFile file = listed.open(cache)) {
      SequentialReader reader = new SequentialReader(file, remote);
      byte[] buffer = new byte[8192];
      for (int bytesRead = 0; bytesRead >= 0 && output.size() < maxBytes; ) {
        bytesRead = reader.read(buffer, 0, Math.min(buffer.length, maxBytes - output.size()));
        output.write(buffer, 0, Math.max(bytesRead, 0));
      }
    }
    waitUntilZero(cache, "pending_fill_bytes");
    return output.toByteArray();
  }
}
