package io.nearside.trino.filesystem;

import static java.util.Objects.checkFromIndexSize;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.RemoteReader;
import io.nearside.bridge.file.TailReader;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import java.io.EOFException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Performs positioned reads through the cache. The first miss opens the file in storage. */
final class CachingInput implements TrinoInput {
  private final TrinoInputFile file;
  private final CachedFile cachedFile;
  private final RemoteReader rangeReader = this::readRemoteRange;
  private final TailReader tailReader;
  private @Nullable TrinoInput remoteInput;
  private volatile boolean closed;

  CachingInput(TrinoInputFile file, CachedFile cachedFile) {
    this.file = file;
    this.cachedFile = cachedFile;
    tailReader = new TailReader(cachedFile, rangeReader);
  }

  @Override
  public void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
    tailReader.discardPrefetchedBytes();
    checkOpen();
    if (cachedFile.read(rangeReader, position, buffer, offset, length) < length) {
      throw new EOFException(
          "Cannot read %s bytes at position %s: past the end of %s"
              .formatted(length, position, this));
    }
  }

  @Override
  public int readTail(byte[] buffer, int offset, int maxLength) throws IOException {
    checkFromIndexSize(offset, maxLength, buffer.length);
    checkOpen();
    return tailReader.readUpTo(this::readRemoteTail, buffer, offset, maxLength);
  }

  @Override
  public synchronized void close() throws IOException {
    closed = true;
    if (remoteInput != null) {
      remoteInput.close();
    }
  }

  @Override
  public String toString() {
    return file.location().toString();
  }

  private void checkOpen() throws IOException {
    if (closed) {
      throw new IOException("Input is closed: " + this);
    }
  }

  private int readRemoteRange(long position, byte[] buffer, int offset, int length)
      throws IOException {
    getRemoteInput().readFully(position, buffer, offset, length);
    return length;
  }

  private int readRemoteTail(byte[] buffer, int offset, int length) throws IOException {
    return getRemoteInput().readTail(buffer, offset, length);
  }

  private synchronized TrinoInput getRemoteInput() throws IOException {
    if (remoteInput == null) {
      remoteInput = FileScope.UNCACHED.callInScope(file::newInput);
      EncryptionDetector.applyRestrictions(file, remoteInput, cachedFile);
    }
    return remoteInput;
  }
}
