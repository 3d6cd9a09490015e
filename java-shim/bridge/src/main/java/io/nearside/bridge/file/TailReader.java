package io.nearside.bridge.file;

import static java.lang.Math.max;
import static java.lang.Math.min;

import java.io.IOException;
import java.util.Arrays;

/**
 * Reads the end of a {@link CachedFile} for one ORC or Parquet reader. This class is thread-safe.
 *
 * <p>Such a reader guesses the length of the footer, and reads again if the guess was too short.
 * For the first read, the cache substitutes its own estimate, which can save a remote read.
 */
public final class TailReader {
  private static final byte[] NO_BYTES = {};

  /** Reads the last bytes of a file from storage. */
  public interface RemoteTailReader {
    /** Returns the number of bytes read, which is less than {@code length} for a shorter file. */
    int readTail(byte[] buffer, int offset, int length) throws IOException;
  }

  private final CachedFile file;
  private final RemoteReader rangeReader;
  private volatile boolean hasReadTail;

  /** The result of the previous {@link #readUpTo}, if it read more bytes than were requested. */
  private volatile byte[] prefetchedTail = NO_BYTES;

  public TailReader(CachedFile file, RemoteReader rangeReader) {
    this.file = file;
    this.rangeReader = rangeReader;
  }

  /** Returns whether a positioned read of this range is the first that ends at the end of file. */
  public boolean isFirstTailRead(long position, int length) {
    return length > 0 && position + length == file.getLength() && !hasReadTail;
  }

  /**
   * Performs a positioned read of the file's last {@code length} bytes.
   *
   * @return the number of bytes read, which is less than {@code length} only if the file in storage
   *     is shorter than its listed length
   */
  public int readExactly(byte[] buffer, int offset, int length) throws IOException {
    int plannedLength = planLength(length);
    if (plannedLength <= length) {
      return readLastBytes(rangeReader, buffer, offset, length);
    }
    byte[] tail = readIntoNewArray(rangeReader, plannedLength);
    int extraLength = plannedLength - length;
    int bytesRead = max(0, tail.length - extraLength);
    System.arraycopy(tail, min(extraLength, tail.length), buffer, offset, bytesRead);
    return bytesRead;
  }

  /**
   * Reads at most {@code maxLength} bytes from the end of the file, and fewer if the footer is
   * known to be shorter. Any extra bytes that it fetches are retained for the next call.
   *
   * @param remoteTail fetches the whole tail on a miss, so that the engine's file system handles a
   *     file whose length differs from the listed length
   * @return the number of bytes read
   */
  public int readUpTo(RemoteTailReader remoteTail, byte[] buffer, int offset, int maxLength)
      throws IOException {
    int requestedLength = (int) min(maxLength, file.getLength());
    byte[] tail = prefetchedTail;
    discardPrefetchedBytes();
    if (tail.length < requestedLength) {
      int plannedLength = planLength(requestedLength);
      RemoteReader remote =
          (position, target, targetOffset, length) ->
              length == plannedLength
                  ? remoteTail.readTail(target, targetOffset, length)
                  : rangeReader.read(position, target, targetOffset, length);
      if (plannedLength <= requestedLength) {
        return readLastBytes(remote, buffer, offset, plannedLength);
      }
      tail = readIntoNewArray(remote, plannedLength);
      prefetchedTail = tail;
    }
    int bytesRead = min(requestedLength, tail.length);
    System.arraycopy(tail, tail.length - bytesRead, buffer, offset, bytesRead);
    return bytesRead;
  }

  /** Releases the bytes that {@link #readUpTo} retained. Call it when the reader reads data. */
  public void discardPrefetchedBytes() {
    prefetchedTail = NO_BYTES;
  }

  /** A second request is not adjusted, because the reader then knows the footer's length. */
  private int planLength(int requestedLength) throws IOException {
    int plannedLength = hasReadTail ? requestedLength : file.planTailRead(requestedLength);
    hasReadTail = true;
    return plannedLength;
  }

  private byte[] readIntoNewArray(RemoteReader remote, int length) throws IOException {
    byte[] tail = new byte[length];
    int bytesRead = readLastBytes(remote, tail, 0, length);
    return bytesRead < length ? Arrays.copyOf(tail, bytesRead) : tail;
  }

  private int readLastBytes(RemoteReader remote, byte[] buffer, int offset, int length)
      throws IOException {
    return file.read(remote, file.getLength() - length, buffer, offset, length);
  }
}
