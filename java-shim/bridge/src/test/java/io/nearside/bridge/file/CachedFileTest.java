package io.nearside.bridge.file;

import static io.nearside.bridge.InMemoryRemoteFile.waitUntilZero;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
final class CachedFileTest {
  private final InMemoryRemoteFile remote = new InMemoryRemoteFile(3_000_000);
  private NearsideCache cache;

  @BeforeEach
  void openCache() throws StartupException {
    cache = NearsideCache.open(new CacheSettings("test", "").setMemoryBytes(64 << 20));
  }

  @AfterEach
  void closeCache() {
    cache.close();
  }

  @Test
  void fillIsPublishedEvenIfItsFileClosesFirst() throws Exception {
    CountDownLatch fileClosed = new CountDownLatch(1);
    InMemoryRemoteFile.StatusCall blockedStatusCall =
        () -> {
          try {
            fileClosed.await();
          } catch (InterruptedException e) {
            throw new IOException(e);
          }
          return remote.getVersion();
        };
    try (CachedFile file = remote.open(cache, blockedStatusCall)) {
      assertThat(remote.readThroughCache(file, 5, 2_500_000))
          .isEqualTo(remote.getRange(5, 2_500_000));
    }
    fileClosed.countDown();
    waitUntilZero(cache, "pending_fill_bytes");

    CachedFile file = remote.open(cache);
    assertThat(remote.readThroughCache(file, 9, 2_400_000))
        .isEqualTo(remote.getRange(9, 2_400_000));
    file.close();
    assertThat(remote.getFetchedBytes()).isEqualTo(2_500_000);
    assertThat(file.getCounters()).containsEntry("hits", 1L).containsEntry("misses", 0L);
  }

  @Test
  void storageExceptionPropagatesUnchanged() throws IOException {
    IOException failure = new FileNotFoundException("gone");
    RemoteReader failingReader =
        (position, buffer, offset, length) -> {
          throw failure;
        };
    try (CachedFile file = remote.open(cache)) {
      assertThatThrownBy(() -> file.read(failingReader, 0, new byte[9], 0, 9)).isSameAs(failure);
      assertThat(remote.readThroughCache(file, 0, 9)).isEqualTo(remote.getRange(0, 9));
    }
  }

  @Test
  void failedValidationDropsTheFillButNotTheRead() throws Exception {
    InMemoryRemoteFile.StatusCall failingStatusCall =
        () -> {
          throw new IllegalStateException("throttled");
        };
    try (CachedFile file = remote.open(cache, failingStatusCall)) {
      assertThat(remote.readThroughCache(file, 0, 9)).isEqualTo(remote.getRange(0, 9));
      assertThat(remote.readThroughCache(file, 0, 9)).isEqualTo(remote.getRange(0, 9));
    }
    waitUntilZero(cache, "pending_fill_bytes");
    assertThat(cache.getStatistics()).containsEntry("hits", 0L).containsEntry("dropped_fills", 2L);
  }

  @Test
  void mixingTwoVersionsFailsAndNamesTheFile() throws Exception {
    try (CachedFile file = remote.open(cache)) {
      remote.readThroughCache(file, 0, 9);
    }
    waitUntilZero(cache, "pending_fill_bytes");
    try (CachedFile file = remote.open(cache, () -> new FileVersion(remote.getBytes().length, 2))) {
      remote.readThroughCache(file, 0, 9);
      assertThatThrownBy(() -> remote.readThroughCache(file, 9, 9))
          .isInstanceOf(IOException.class)
          .hasMessage("File changed while it was being read: test://größe");
    }
  }

  @Test
  void readCompletesIfFileAndCacheAreClosedDuringIt() throws IOException {
    CachedFile file = remote.open(cache);
    AtomicBoolean hasClosed = new AtomicBoolean();
    RemoteReader closingReader =
        (position, buffer, offset, length) -> {
          file.close();
          cache.close();
          hasClosed.set(true);
          return remote.read(position, buffer, offset, length);
        };
    byte[] buffer = new byte[9];
    assertThat(file.read(closingReader, 0, buffer, 0, 9)).isEqualTo(9);
    assertThat(hasClosed).isTrue();
    assertThat(buffer).isEqualTo(remote.getRange(0, 9));

    file.close();
    assertThatThrownBy(() -> remote.readThroughCache(file, 0, 9)).isInstanceOf(IOException.class);
    assertThatThrownBy(() -> remote.open(cache))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining("The cache is closed");
  }

  @Test
  void invalidArgumentsAreRejected() throws IOException {
    try (CachedFile file = remote.open(cache)) {
      assertThatThrownBy(() -> file.read(remote, 0, new byte[9], 1, 9))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> file.read(remote, -1, new byte[9], 0, 9))
          .isInstanceOf(IOException.class);
      assertThat(remote.readThroughCache(file, Integer.MAX_VALUE, 9)).isEmpty();
    }
  }

  @Test
  void restrictedFileIsNotCached() throws Exception {
    try (CachedFile file = remote.open(cache)) {
      file.disableAdmission();
      remote.readThroughCache(file, 0, 9);
    }
    try (CachedFile file = remote.open(cache)) {
      file.markUnderConstruction();
      remote.readThroughCache(file, 0, 9);
    }
    waitUntilZero(cache, "pending_fill_bytes");
    try (CachedFile file = remote.open(cache)) {
      assertThat(file.canDeferOpen(false)).isFalse();
      remote.readThroughCache(file, 0, 9);
    }
    assertThat(remote.getFetchedBytes()).isEqualTo(27);
  }

  @Test
  void refreshedPathKeepsItsCounters() throws Exception {
    PathFile path = new PathFile("s3a://lake/größe", remote.getBytes().length, "etag");
    InMemoryRemoteFile.StatusCall statusCall = remote::getVersion;
    try (NearsideCache client =
            NearsideCache.open(new CacheSettings("hadoop", "").setProcessCount(1));
        CachedFile file = client.openPath(path, statusCall)) {
      remote.readThroughCache(file, 0, 9);
      waitUntilZero(client, "pending_fill_bytes");
      client.refreshPath(file, path);
      assertThat(remote.readThroughCache(file, 0, 9)).isEqualTo(remote.getRange(0, 9));
      assertThat(file.getCounters()).containsEntry("misses", 1L).containsEntry("hits", 1L);
    }
  }

  @Test
  void nativePanicBecomesAnException() throws IOException {
    try (CachedFile file = remote.open(cache)) {
      assertThatThrownBy(() -> NativeFile.read(0, file, remote, 0, new byte[9], 1, 9))
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContaining("native library panicked");
    }
  }
}
