package io.nearside.hadoop.stream;

import static java.lang.Math.max;
import static java.lang.Math.min;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.RemoteReader;
import io.nearside.bridge.file.SequentialReader;
import io.nearside.bridge.file.TailReader;
import java.io.EOFException;
import java.io.IOException;
import org.apache.hadoop.fs.CanUnbuffer;
import org.apache.hadoop.fs.FSExceptionMessages;
import org.apache.hadoop.fs.FSInputStream;

/**
 * A Hadoop input stream that reads through the cache. It owns the cached file and the storage
 * stream. Positioned reads do not take the stream's lock.
 */
public class CachedInputStream extends FSInputStream implements CanUnbuffer {
  /** A sequential read of at least this length bypasses the buffer, which would only add a copy. */
  private static final int MIN_UNBUFFERED_READ_BYTES = 256 << 10;

  private final CachedFile file;
  private final StorageStream storage;

  private final RemoteReader rangeReader;
  private final RemoteReader streamReader;
  private final TailReader tailReader;
  private SequentialReader sequentialReader;
  private volatile boolean isClosed;

  public CachedInputStream(CachedFile file, StorageStream storage) {
    this.file = file;
    this.storage = storage;
    rangeReader = storage::readRange;
    streamReader = storage::readSequentially;
    tailReader = new TailReader(file, rangeReader);
    sequentialReader = new SequentialReader(file, streamReader);
  }

  public final CachedFile getFile() {
    return file;
  }

  protected final StorageStream getStorage() {
    return storage;
  }

  /** Called before every read. */
  protected void beginRead() throws IOException {
    checkOpen();
  }

  /** Called after every read that returned at least one byte. */
  protected void recordBytesRead(int byteCount) {}

  @Override
  public synchronized int read() throws IOException {
    beginRead();
    int value = sequentialReader.read();
    if (value >= 0) {
      recordBytesRead(1);
    }
    return value;
  }

  @Override
  public synchronized int read(byte[] buffer, int offset, int length) throws IOException {
    beginRead();
    checkArguments(buffer, length);
    if (length < MIN_UNBUFFERED_READ_BYTES) {
      return finishRead(sequentialReader.read(buffer, offset, length), length);
    }
    long position = sequentialReader.getPosition();
    int bytesRead = file.read(streamReader, position, buffer, offset, length);
    sequentialReader.seek(position + bytesRead);
    return finishRead(bytesRead, length);
  }

  @Override
  public int read(long position, byte[] buffer, int offset, int length) throws IOException {
    beginRead();
    if (position < 0) {
      throw new EOFException("position is negative: " + position);
    }
    checkArguments(buffer, length);
    int bytesRead =
        tailReader.isFirstTailRead(position, length)
            ? tailReader.readExactly(buffer, offset, length)
            : file.read(rangeReader, position, buffer, offset, length);
    return finishRead(bytesRead, length);
  }

  @Override
  public synchronized void seek(long position) throws IOException {
    checkOpen();
    if (position < 0) {
      throw new EOFException(FSExceptionMessages.NEGATIVE_SEEK);
    }
    if (position > file.getLength()) {
      // The file system decides whether a seek past the end of the file is an error.
      storage.getOrOpen().seek(position);
    }
    sequentialReader.seek(position);
  }

  @Override
  public synchronized long skip(long byteCount) throws IOException {
    long skippedBytes = max(0, min(byteCount, file.getLength() - getPos()));
    seek(getPos() + skippedBytes);
    return skippedBytes;
  }

  @Override
  public synchronized long getPos() {
    return sequentialReader.getPosition();
  }

  @Override
  public synchronized int available() throws IOException {
    checkOpen();
    return (int) max(0, min(file.getLength() - getPos(), Integer.MAX_VALUE));
  }

  @Override
  public boolean seekToNewSource(long position) {
    return false;
  }

  @Override
  public synchronized void unbuffer() {
    long position = getPos();
    sequentialReader = new SequentialReader(file, streamReader);
    sequentialReader.seek(position);
    storage.unbuffer();
  }

  @Override
  public void close() throws IOException {
    isClosed = true;
    try {
      file.close();
    } finally {
      storage.close();
    }
  }

  /** Records {@code bytesRead} and converts it to an input stream's result, with -1 for EOF. */
  private int finishRead(int bytesRead, int requestedLength) {
    if (bytesRead <= 0) {
      return requestedLength == 0 ? 0 : -1;
    }
    recordBytesRead(bytesRead);
    return bytesRead;
  }

  private void checkOpen() throws IOException {
    if (isClosed) {
      throw new IOException(FSExceptionMessages.STREAM_IS_CLOSED);
    }
  }

  /** Throws the exception type that Hadoop specifies. The bridge checks the array bounds. */
  private static void checkArguments(byte[] buffer, int length) {
    if (buffer == null) {
      throw new IllegalArgumentException("buffer is null");
    }
    if (length < 0) {
      throw new IllegalArgumentException("length is negative: " + length);
    }
  }
}
