package io.nearside.bridge;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.file.RemoteReader;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.WorkerSplit;
import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** A remote file of seeded random bytes that counts the bytes fetched from it. */
public final class InMemoryRemoteFile implements RemoteReader {
  private final byte[] bytes;
  private final FileVersion version;
  private final AtomicLong fetchedBytes = new AtomicLong();

  /** Storage that allows a read whenever its status call succeeds. */
  public interface StatusCall extends RemoteFile {
    @Override
    default void checkAccess() throws IOException {
      fetchVersion();
    }
  }

  public InMemoryRemoteFile(int length) {
    bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    version = new FileVersion(length, 1);
  }

  public static void waitUntilZero(NearsideCache cache, String statistic)
      throws InterruptedException {
    while (cache.getStatistics().get(statistic) != 0) {
      Thread.sleep(1);
    }
  }

  @Override
  public int read(long position, byte[] buffer, int offset, int length) {
    int readBytes = (int) Math.max(0, Math.min(length, bytes.length - position));
    System.arraycopy(bytes, (int) Math.min(position, bytes.length), buffer, offset, readBytes);
    fetchedBytes.addAndGet(readBytes);
    return readBytes;
  }

  public byte[] getBytes() {
    return bytes;
  }

  public FileVersion getVersion() {
    return version;
  }

  public long getFetchedBytes() {
    return fetchedBytes.get();
  }

  public byte[] getRange(int position, int length) {
    return Arrays.copyOfRange(bytes, position, position + length);
  }

  /** Opens the file in a split of the table {@code s.t} that has no coordinator. */
  public CachedFile open(NearsideCache cache) throws IOException {
    return open(cache, this::getVersion);
  }

  public CachedFile open(NearsideCache cache, StatusCall statusCall) throws IOException {
    return open(cache, statusCall, new SplitContext("query", "s", "t", "", AccessMode.CATALOG));
  }

  public CachedFile open(NearsideCache cache, StatusCall statusCall, SplitContext context)
      throws IOException {
    try (WorkerSplit split = cache.openSplit(context)) {
      return split.openFile("test://größe", version, statusCall);
    }
  }

  /** Reads into the middle of a buffer, and fails if a byte outside the range is modified. */
  public byte[] readThroughCache(CachedFile file, int position, int length) throws IOException {
    byte[] buffer = new byte[length + 2];
    int readBytes = file.read(this, position, buffer, 1, length);
    if (buffer[0] != 0 || buffer[length + 1] != 0) {
      throw new AssertionError("A read of " + length + " bytes wrote outside its range");
    }
    return Arrays.copyOfRange(buffer, 1, 1 + readBytes);
  }
}
