package io.nearside.manager;

import static java.util.Objects.checkFromIndexSize;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.TailReader;
import io.trino.spi.cache.Blob;
import java.io.EOFException;
import java.io.IOException;
import java.util.Map;

/** Performs positioned reads of one file through the cache. This class is thread-safe. */
final class CachedBlob implements Blob {
  private final String uri;
  private final CachedFile cachedFile;
  private final SourceFile sourceFile;
  private final TailReader tailReader;

  /** Takes ownership of {@code cachedFile} and {@code sourceFile}. */
  CachedBlob(String uri, CachedFile cachedFile, SourceFile sourceFile) {
    this.uri = uri;
    this.cachedFile = cachedFile;
    this.sourceFile = sourceFile;
    tailReader = new TailReader(cachedFile, sourceFile);
  }

  @Override
  public long length() {
    return cachedFile.getLength();
  }

  @Override
  public void read(long position, byte[] buffer, int offset, int length) throws IOException {
    checkFromIndexSize(offset, length, buffer.length);
    if (position < 0 || position > length() - length) {
      throw new EOFException(
          "Cannot read %s bytes at position %s of %s, which has %s bytes"
              .formatted(length, position, uri, length()));
    }
    // Neither read can be short, because the source returns the whole range or fails.
    if (tailReader.isFirstTailRead(position, length)) {
      tailReader.readExactly(buffer, offset, length);
    } else {
      cachedFile.read(sourceFile, position, buffer, offset, length);
    }
  }

  @Override
  public long cachedSize() {
    return sumCounters("memory_read_bytes", "disk_read_bytes");
  }

  @Override
  public long loadedSize() {
    return sumCounters("remote_read_bytes", "bypassed_read_bytes");
  }

  @Override
  public void close() throws IOException {
    try (sourceFile) {
      cachedFile.close();
    }
  }

  @Override
  public String toString() {
    return uri;
  }

  private long sumCounters(String firstName, String secondName) {
    Map<String, Long> counters = cachedFile.getCounters();
    return counters.getOrDefault(firstName, 0L) + counters.getOrDefault(secondName, 0L);
  }
}
