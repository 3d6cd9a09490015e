package io.nearside.trino.filesystem;

import static java.lang.Math.clamp;
import static java.lang.Math.max;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.SequentialReader;
import io.nearside.bridge.file.WriterCheck;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import java.io.EOFException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a file sequentially through the cache. All misses share one remote stream, so storage
 * receives the same requests as without the cache.
 */
final class CachingInputStream extends TrinoInputStream {
  private final TrinoInputFile file;
  private final CachedFile cachedFile;
  private final SequentialReader reader;
  private @Nullable TrinoInputStream remoteStream;
  private boolean closed;

  private CachingInputStream(TrinoInputFile file, CachedFile cachedFile) {
    this.file = file;
    this.cachedFile = cachedFile;
    this.reader = new SequentialReader(cachedFile, this::readRemoteRange);
  }

  static CachingInputStream open(TrinoInputFile file, CachedFile cachedFile) throws IOException {
    CachingInputStream stream = new CachingInputStream(file, cachedFile);
    if (!cachedFile.canDeferOpen(true)) {
      var _ = stream.getRemoteStream();
    }
    return stream;
  }

  @Override
  public long getPosition() throws IOException {
    return getReader().getPosition();
  }

  @Override
  public void seek(long position) throws IOException {
    if (position < 0) {
      throw new IOException("Cannot seek to negative position %s in %s".formatted(position, this));
    }
    if (position > max(cachedFile.getLength(), getPosition())) {
      if (!WriterCheck.isRequired(file.location().scheme().orElse(""))) {
        throw new EOFException(
            "Cannot seek to position %s: past the end of %s".formatted(position, this));
      }
      // The file may be longer than its listed length. If it is not, the remote seek fails.
      getRemoteStream().seek(position);
    }
    reader.seek(position);
  }

  @Override
  public int read() throws IOException {
    return getReader().read();
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    return getReader().read(buffer, offset, length);
  }

  @Override
  public long skip(long count) throws IOException {
    long skippedBytes = clamp(count, 0, getRemainingBytes());
    reader.seek(getPosition() + skippedBytes);
    return skippedBytes;
  }

  @Override
  public int available() throws IOException {
    return clamp(getRemainingBytes(), 0, Integer.MAX_VALUE);
  }

  @Override
  public void close() throws IOException {
    closed = true;
    if (remoteStream != null) {
      remoteStream.close();
    }
  }

  @Override
  public String toString() {
    return file.location().toString();
  }

  private long getRemainingBytes() throws IOException {
    return max(0, cachedFile.getLength() - getPosition());
  }

  private SequentialReader getReader() throws IOException {
    if (closed) {
      throw new IOException("Stream is closed: " + this);
    }
    return reader;
  }

  private int readRemoteRange(long position, byte[] buffer, int offset, int length)
      throws IOException {
    TrinoInputStream stream = getRemoteStream();
    if (stream.getPosition() != position) {
      stream.seek(position);
    }
    return stream.readNBytes(buffer, offset, length);
  }

  private TrinoInputStream getRemoteStream() throws IOException {
    if (remoteStream == null) {
      remoteStream = FileScope.UNCACHED.callInScope(file::newStream);
      EncryptionDetector.applyRestrictions(file, remoteStream, cachedFile);
    }
    return remoteStream;
  }
}
