package io.nearside.bridge.file;

import static java.util.Collections.emptyMap;

import io.nearside.bridge.jni.NativeCalls;
import io.nearside.bridge.protocol.Protocol;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An open file that is read through the cache. It is thread-safe, and may be closed during a read.
 */
public final class CachedFile implements Closeable {
  private final FileOpener opener;
  private final long handle;
  private final long length;
  private final RemoteFile remoteFile;

  private volatile boolean hasFetched;
  private boolean isClosed;
  private boolean isCloseDeferred;
  private long[] finalCounterValues = {};

  /** The values from which {@link #counters} was built. */
  private long[] counterValues = {};

  private Map<String, Long> counters = emptyMap();

  CachedFile(FileOpener opener, long handle, long length, RemoteFile remoteFile) {
    this.opener = opener;
    this.handle = handle;
    this.length = length;
    this.remoteFile = remoteFile;
  }

  /** Returns the length that the file was opened with. */
  public long getLength() {
    return length;
  }

  /** Internal to the bridge: returns the native handle. */
  public long getHandle() {
    return handle;
  }

  /** Internal to the bridge: returns the native handle of the file's catalog. */
  public long getCatalogHandle() {
    return opener.getCatalogHandle();
  }

  /**
   * Reads the cached parts of a range from the cache, and the other parts from {@code remoteReader}
   * on the calling thread.
   *
   * @return the number of bytes read, which is less than {@code length} only at the end of the file
   * @throws IOException if storage fails, or if the file was replaced after cached bytes were read
   */
  public int read(RemoteReader remoteReader, long position, byte[] buffer, int offset, int length)
      throws IOException {
    checkBounds(buffer, offset, length);
    if (position < 0) {
      throw new IOException("Cannot read at the negative position " + position);
    }
    if (length == 0) {
      return 0;
    }
    try {
      return NativeFile.read(handle, this, remoteReader, position, buffer, offset, length);
    } finally {
      if (hasFetched) {
        requestValidation();
      }
    }
  }

  /**
   * Returns how many bytes to read from the end of the file when an ORC or Parquet reader first
   * asks for {@code requestedBytes}. The result is smaller if the footer is known to be shorter,
   * and larger if that may save a remote read.
   */
  public int planTailRead(int requestedBytes) throws IOException {
    try {
      return NativeFile.planTailRead(handle, requestedBytes);
    } catch (IllegalStateException loggedPanic) {
      return requestedBytes;
    }
  }

  /**
   * Returns true if the caller may wait for the first miss to open the file in storage. Otherwise
   * it must open the file before any read.
   *
   * @param readsToEof whether the reader continues past {@link #getLength} to the actual end
   */
  public boolean canDeferOpen(boolean readsToEof) throws IOException {
    try {
      return NativeFile.canDeferOpen(handle, this, readsToEof);
    } catch (IllegalStateException loggedPanic) {
      return false;
    }
  }

  /** Reports that a writer has the file open. Later reads bypass the cache. */
  public void markUnderConstruction() throws IOException {
    NativeFile.restrictCaching(
        handle, Protocol.FileRestriction.FILE_RESTRICTION_UNDER_CONSTRUCTION_VALUE);
  }

  /** Stops admitting the data that is fetched for this file. A {@link RemoteReader} may call it. */
  public void disableAdmission() throws IOException {
    NativeFile.restrictCaching(
        handle, Protocol.FileRestriction.FILE_RESTRICTION_NO_ADMISSION_VALUE);
  }

  /** Stops writing this file's data to disk. A {@link RemoteReader} may call it. */
  public void setMemoryOnly() throws IOException {
    NativeFile.restrictCaching(handle, Protocol.FileRestriction.FILE_RESTRICTION_MEMORY_ONLY_VALUE);
  }

  /**
   * Reports that storage encrypts this file with a KMS key. The file becomes memory-only unless the
   * settings allow such data on disk. A {@link RemoteReader} may call it.
   */
  public void markKmsEncrypted() throws IOException {
    if (!opener.isKmsDataOnDiskAllowed()) {
      setMemoryOnly();
    }
  }

  /**
   * Returns the counters of this file's reads, under their names in {@code cache_nodes}. Engines
   * call it after every page, so it returns the same map until a counter changes.
   */
  public synchronized Map<String, Long> getCounters() {
    try {
      long[] currentValues = isClosed ? finalCounterValues : NativeFile.getCounters(handle);
      if (!Arrays.equals(currentValues, counterValues)) {
        counterValues = currentValues;
        counters = opener.toCounterMap(currentValues);
      }
      return counters;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes {@link #close} do nothing, and returns an object that closes the file instead. */
  public synchronized Closeable deferClose() {
    isCloseDeferred = true;
    return this::releaseHandle;
  }

  @Override
  public synchronized void close() throws IOException {
    if (!isCloseDeferred) {
      releaseHandle();
    }
  }

  private synchronized void releaseHandle() throws IOException {
    if (!isClosed) {
      finalCounterValues = NativeFile.getCounters(handle);
      isClosed = true;
      NativeCalls.releaseHandle(handle);
    }
  }

  static void checkBounds(byte[] buffer, int offset, int length) {
    if (offset < 0 || length < 0 || length > buffer.length - offset) {
      throw new IndexOutOfBoundsException(
          String.format(
              "Cannot read %s bytes to offset %s of a buffer of %s bytes",
              length, offset, buffer.length));
    }
  }

  private void requestValidation() {
    long request = NativeFile.requestValidation(handle);
    if (request != NativeFile.NO_HANDLE) {
      opener.submitValidation(() -> NativeFile.runValidation(request, this));
    }
  }

  @SuppressWarnings("unused") // The native library calls it.
  private int fetchRange(
      RemoteReader remoteReader, long position, byte[] buffer, int offset, int length)
      throws IOException {
    hasFetched = true;
    int readBytes = remoteReader.read(position, buffer, offset, length);
    if (readBytes < 0 || readBytes > length) {
      throw new IOException(
          "Storage returned " + readBytes + " bytes for a read of " + length + " bytes");
    }
    return readBytes;
  }

  @SuppressWarnings("unused") // The native library calls it.
  private void checkAccess() throws IOException {
    remoteFile.checkAccess();
  }

  @SuppressWarnings("unused") // The native library calls it.
  private boolean isUnderConstruction() throws IOException {
    return remoteFile.isUnderConstruction(length);
  }

  /** Returns null if the file no longer exists. */
  @SuppressWarnings("unused") // The native library calls it.
  private @Nullable FileVersion fetchVersion() throws IOException {
    try {
      return remoteFile.fetchVersion();
    } catch (FileNotFoundException e) {
      return null;
    }
  }
}
