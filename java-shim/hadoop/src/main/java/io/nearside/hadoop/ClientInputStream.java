package io.nearside.hadoop;

import static java.lang.Math.min;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.apache.hadoop.fs.statistics.StreamStatisticNames.STREAM_READ_BYTES;
import static org.apache.hadoop.fs.statistics.impl.IOStatisticsBinding.dynamicIOStatistics;

import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.PathFile;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.hadoop.stream.CachedInputStream;
import io.nearside.hadoop.stream.StorageStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import org.apache.hadoop.fs.ByteBufferPositionedReadable;
import org.apache.hadoop.fs.ByteBufferReadable;
import org.apache.hadoop.fs.CanSetDropBehind;
import org.apache.hadoop.fs.CanSetReadahead;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSExceptionMessages;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.statistics.IOStatistics;
import org.apache.hadoop.fs.statistics.IOStatisticsSource;
import org.apache.hadoop.fs.statistics.impl.DynamicIOStatisticsBuilder;

/**
 * A cached stream with the optional interfaces that Hadoop 3 clients use. It can stay open for
 * days, so it periodically applies the current rules and invalidations.
 */
final class ClientInputStream extends CachedInputStream
    implements ByteBufferReadable,
        ByteBufferPositionedReadable,
        CanSetDropBehind,
        CanSetReadahead,
        IOStatisticsSource,
        StreamCapabilities {
  /** The maximum delay before a read applies new rules and invalidations. */
  private static final long REFRESH_INTERVAL_NANOS = SECONDS.toNanos(1);

  /** The intermediate array for reads into a direct buffer. */
  private static final ThreadLocal<byte[]> TRANSFER_BUFFER =
      ThreadLocal.withInitial(() -> new byte[1 << 20]);

  private final ClientCache cache;
  private final PathFile pathFile;
  private final LongAdder totalBytesRead = new LongAdder();
  private volatile long lastRefreshNanos = System.nanoTime();

  /** Verifies that the caller's credentials allow it to read the file. */
  interface AccessCheck {
    void checkAccess() throws IOException;
  }

  private ClientInputStream(
      ClientCache cache, PathFile pathFile, StorageStream storage, RemoteFile remoteFile)
      throws IOException {
    super(cache.getOrStart().openPath(pathFile, remoteFile), storage);
    this.cache = cache;
    this.pathFile = pathFile;
  }

  /**
   * Takes ownership of {@code storage}, which must return only the content that {@code pathFile}
   * identifies. Validation therefore needs no remote call.
   */
  static ClientInputStream open(
      ClientCache cache, PathFile pathFile, StorageStream storage, AccessCheck accessCheck)
      throws IOException {
    RemoteFile remoteFile =
        new RemoteFile() {
          @Override
          public FileVersion fetchVersion() {
            return pathFile.getVersion();
          }

          @Override
          public void checkAccess() throws IOException {
            accessCheck.checkAccess();
          }
        };
    return new ClientInputStream(cache, pathFile, storage, remoteFile);
  }

  @Override
  protected void beginRead() throws IOException {
    super.beginRead();
    long nowNanos = System.nanoTime();
    if (nowNanos - lastRefreshNanos >= REFRESH_INTERVAL_NANOS) {
      lastRefreshNanos = nowNanos;
      cache.getOrStart().refreshPath(getFile(), pathFile);
    }
  }

  @Override
  protected void recordBytesRead(int byteCount) {
    totalBytesRead.add(byteCount);
  }

  @Override
  public synchronized int read(ByteBuffer buffer) throws IOException {
    return fillBuffer(buffer, this::read);
  }

  @Override
  public int read(long position, ByteBuffer buffer) throws IOException {
    // This is the file position that corresponds to index 0 of the buffer.
    long basePosition = position - buffer.position();
    return fillBuffer(
        buffer,
        (array, offset, length) -> read(basePosition + buffer.position(), array, offset, length));
  }

  @Override
  public void readFully(long position, ByteBuffer buffer) throws IOException {
    int length = buffer.remaining();
    if (read(position, buffer) < length) {
      throw new EOFException(FSExceptionMessages.EOF_IN_READ_FULLY);
    }
  }

  @Override
  public void setDropBehind(Boolean dropBehind) throws IOException {
    getStorage().getOrOpen().setDropBehind(dropBehind);
  }

  @Override
  public void setReadahead(Long readahead) throws IOException {
    getStorage().getOrOpen().setReadahead(readahead);
  }

  @Override
  public boolean hasCapability(String capability) {
    switch (capability.toLowerCase(Locale.ROOT)) {
      case IOSTATISTICS:
      case PREADBYTEBUFFER:
      case READBYTEBUFFER:
      case UNBUFFER:
      case VECTOREDIO:
        return true;
      case DROPBEHIND:
      case READAHEAD:
        return getStorage()
            .getIfOpened()
            .filter(stream -> stream.hasCapability(capability))
            .isPresent();
      default:
        return false;
    }
  }

  /**
   * Returns the bytes that the client has read, the cache's counters for this file, and the other
   * counters of the storage stream.
   */
  @Override
  public IOStatistics getIOStatistics() {
    DynamicIOStatisticsBuilder statistics =
        dynamicIOStatistics()
            .withLongFunctionCounter(STREAM_READ_BYTES, key -> totalBytesRead.sum());
    for (String name : getFile().getCounters().keySet()) {
      statistics.withLongFunctionCounter(
          "nearside_" + name, key -> requireNonNull(getFile().getCounters().get(name)));
    }
    IOStatistics storageStatistics =
        getStorage().getIfOpened().map(FSDataInputStream::getIOStatistics).orElse(null);
    if (storageStatistics != null) {
      Set<String> names = new HashSet<>(storageStatistics.counters().keySet());
      names.remove(STREAM_READ_BYTES);
      for (String name : names) {
        statistics.withLongFunctionCounter(
            name, key -> storageStatistics.counters().getOrDefault(key, 0L));
      }
    }
    return statistics.build();
  }

  private interface ArrayReader {
    int read(byte[] array, int offset, int length) throws IOException;
  }

  /** Reads until {@code buffer} is full or the file ends. Returns -1 if it starts at the end. */
  private static int fillBuffer(ByteBuffer buffer, ArrayReader reader) throws IOException {
    if (buffer.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    int startPosition = buffer.position();
    do {
      int bytesRead;
      if (buffer.hasArray()) {
        bytesRead =
            reader.read(
                buffer.array(), buffer.arrayOffset() + buffer.position(), buffer.remaining());
        buffer.position(buffer.position() + Math.max(bytesRead, 0));
      } else {
        byte[] transferBuffer = TRANSFER_BUFFER.get();
        bytesRead = reader.read(transferBuffer, 0, min(transferBuffer.length, buffer.remaining()));
        buffer.put(transferBuffer, 0, Math.max(bytesRead, 0));
      }
      if (bytesRead < 0) {
        return buffer.position() > startPosition ? buffer.position() - startPosition : -1;
      }
    } while (buffer.hasRemaining());
    return buffer.position() - startPosition;
  }
}
