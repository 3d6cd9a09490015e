package io.nearside.bridge.file;

import java.io.IOException;

/** The native methods of an open file. {@link CachedFile} documents their behavior. */
final class NativeFile {
  /** Stands for no handle in arguments and results. */
  static final long NO_HANDLE = 0;

  private NativeFile() {}

  static native long openFile(
      long split, String uri, long length, long modifiedMillis, String contentId)
      throws IOException;

  /**
   * Opens a file under the current rules and invalidations.
   *
   * @param replacedFile {@link #NO_HANDLE}, or an open handle of the same file to reuse
   * @param accessCheckScope empty if a hit needs no access check
   */
  static native long openPath(
      long catalog,
      long replacedFile,
      String uri,
      long length,
      String contentId,
      String accessCheckScope,
      boolean isMemoryOnly)
      throws IOException;

  /** Accesses storage through the private methods of {@code callbacks}. */
  static native int read(
      long file,
      CachedFile callbacks,
      RemoteReader remoteReader,
      long position,
      byte[] buffer,
      int offset,
      int length)
      throws IOException;

  static native int planTailRead(long file, int requestedBytes) throws IOException;

  static native boolean canDeferOpen(long file, CachedFile callbacks, boolean readsToEof)
      throws IOException;

  /** Takes the number of a {@code FileRestriction}. */
  static native void restrictCaching(long file, int restriction) throws IOException;

  /**
   * Returns {@link #NO_HANDLE}, or a handle that must be passed to {@link #runValidation} once.
   * That handle stays valid after {@code file} is released.
   */
  static native long requestValidation(long file);

  static native void runValidation(long request, CachedFile callbacks);

  /** Returns one value for each of {@code CatalogInfo.file_counter_names}. */
  static native long[] getCounters(long file) throws IOException;
}
