package io.nearside.bridge.file;

import static java.lang.Math.max;
import static java.lang.Math.min;

import java.io.IOException;

/**
 * Adds a position and a read-ahead buffer to a {@link CachedFile}, for the engines' input streams.
 * This class is not thread-safe.
 *
 * <p>The buffer grows to one eighth of the bytes that have been read sequentially. A long scan is
 * therefore cached in large entries, and a short scan fetches few bytes that it does not use.
 */
public final class SequentialReader {
  private static final int MIN_BUFFER_BYTES = 64 << 10;
  private static final int MAX_BUFFER_BYTES = 1 << 20;

  private final CachedFile file;
  private final RemoteReader remote;

  private byte[] buffer = {};
  private long bufferStart;
  private int bufferLength;
  private boolean isBufferAtEndOfFile;

  /** The position of the last seek to a byte outside the buffer. */
  private long sequenceStart;

  private long position;

  public SequentialReader(CachedFile file, RemoteReader remote) {
    this.file = file;
    this.remote = remote;
  }

  public long getPosition() {
    return position;
  }

  public void seek(long position) {
    this.position = position;
  }

  /** Follows the contract of {@link java.io.InputStream#read()}. */
  public int read() throws IOException {
    return ensureBuffered() == 0 ? -1 : buffer[(int) (position++ - bufferStart)] & 0xff;
  }

  /** Follows the contract of {@link java.io.InputStream#read(byte[], int, int)}. */
  public int read(byte[] destination, int offset, int length) throws IOException {
    CachedFile.checkBounds(destination, offset, length);
    if (length == 0) {
      return 0;
    }
    int bytesRead = min(length, ensureBuffered());
    if (bytesRead == 0) {
      return -1;
    }
    System.arraycopy(buffer, (int) (position - bufferStart), destination, offset, bytesRead);
    position += bytesRead;
    return bytesRead;
  }

  /**
   * Refills the buffer if necessary, and returns the number of buffered bytes from {@code position}
   * on. The result is zero only at the end of the file.
   */
  private int ensureBuffered() throws IOException {
    long bufferEnd = bufferStart + bufferLength;
    if (position < bufferStart || position > bufferEnd) {
      sequenceStart = position;
      refillBuffer();
    } else if (position == bufferEnd && !isBufferAtEndOfFile) {
      refillBuffer();
    }
    return (int) (bufferStart + bufferLength - position);
  }

  private void refillBuffer() throws IOException {
    long blockBytes = Long.highestOneBit((position - sequenceStart) / 8);
    blockBytes = max(MIN_BUFFER_BYTES, min(blockBytes, MAX_BUFFER_BYTES));
    // Each read ends on a block boundary, so that readers that start at different positions
    // converge on the same ranges.
    int length = (int) (blockBytes - position % blockBytes);
    long remainingBytes = file.getLength() - position;
    if (remainingBytes >= 0 && remainingBytes <= length) {
      // One extra byte detects the actual end of the file without another read.
      length = (int) remainingBytes + 1;
    }
    if (buffer.length < length) {
      buffer = new byte[length];
    }
    // The buffer must be empty if the read fails.
    bufferStart = position;
    bufferLength = 0;
    isBufferAtEndOfFile = false;
    bufferLength = file.read(remote, position, buffer, 0, length);
    isBufferAtEndOfFile = bufferLength < length;
  }
}
