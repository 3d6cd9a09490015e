package io.nearside.hadoop.stream;

import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.fs.CanUnbuffer;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSExceptionMessages;
import org.jspecify.annotations.Nullable;

/** An uncached stream of a file in storage, which is opened on first use. */
public final class StorageStream implements Closeable {
  /** Opens the file in storage, bypassing the cache. */
  public interface Opener {
    FSDataInputStream openStream() throws IOException;
  }

  private interface PartialRead {
    /** Continues a read of which {@code completedBytes} are done. Returns -1 at the end of file. */
    int readMore(int completedBytes) throws IOException;
  }

  private final Opener opener;
  private @Nullable FSDataInputStream stream;
  private boolean isClosed;

  public StorageStream(Opener opener) {
    this.opener = opener;
  }

  /** Takes ownership of an open stream. */
  public StorageStream(FSDataInputStream stream) {
    this(() -> stream);
    this.stream = stream;
  }

  public synchronized FSDataInputStream getOrOpen() throws IOException {
    if (isClosed) {
      throw new IOException(FSExceptionMessages.STREAM_IS_CLOSED);
    }
    if (stream == null) {
      stream = opener.openStream();
    }
    return stream;
  }

  public synchronized Optional<FSDataInputStream> getIfOpened() {
    return Optional.ofNullable(stream);
  }

  /**
   * Requests exactly this range with a positioned read. Returns the number of bytes read, which is
   * less than {@code length} only at the end of the file.
   */
  int readRange(long position, byte[] buffer, int offset, int length) throws IOException {
    FSDataInputStream input = getOrOpen();
    return readUntilFull(
        length,
        completedBytes ->
            input.read(
                position + completedBytes,
                buffer,
                offset + completedBytes,
                length - completedBytes));
  }

  /**
   * Like {@link #readRange}, but seeks and reads, so that storage can serve consecutive calls from
   * one request. This method is not thread-safe.
   */
  int readSequentially(long position, byte[] buffer, int offset, int length) throws IOException {
    FSDataInputStream input = getOrOpen();
    if (input.getPos() != position) {
      input.seek(position);
    }
    return readUntilFull(
        length,
        completedBytes -> input.read(buffer, offset + completedBytes, length - completedBytes));
  }

  synchronized void unbuffer() {
    if (stream != null && !isClosed && stream.getWrappedStream() instanceof CanUnbuffer) {
      stream.unbuffer();
    }
  }

  @Override
  public synchronized void close() throws IOException {
    isClosed = true;
    if (stream != null) {
      stream.close();
    }
  }

  private static int readUntilFull(int length, PartialRead read) throws IOException {
    int completedBytes = 0;
    while (completedBytes < length) {
      int bytesRead = read.readMore(completedBytes);
      if (bytesRead < 0) {
        break;
      }
      completedBytes += bytesRead;
    }
    return completedBytes;
  }
}
