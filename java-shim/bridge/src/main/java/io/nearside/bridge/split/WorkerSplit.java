package io.nearside.bridge.split;

import static io.nearside.bridge.jni.NativeCalls.callUnchecked;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.FileOpener;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.jni.NativeCalls;
import java.io.IOException;

/** On a worker: an open split. One admission decision governs all files that it opens. */
public final class WorkerSplit implements AutoCloseable {
  private final long handle;
  private final FileOpener fileOpener;

  /** Internal to the bridge. */
  public WorkerSplit(long catalogHandle, SplitContext context, FileOpener fileOpener) {
    handle = callUnchecked(() -> NativeSplit.openSplit(catalogHandle, context.serialize()));
    this.fileOpener = fileOpener;
  }

  /**
   * Opens a file without I/O. The caller must close it, and may do so after closing this split.
   *
   * @param uri includes the scheme and the authority
   * @param version the version that the engine listed
   */
  public CachedFile openFile(String uri, FileVersion version, RemoteFile remoteFile)
      throws IOException {
    return fileOpener.openSplitFile(handle, uri, version, remoteFile);
  }

  /**
   * Reports that the split was read to its end, so that the fraction of {@code splitBytes} that was
   * read from {@code dataFile} refines the size estimate of later scans. Both this split and the
   * file must still be open.
   */
  public void recordCompletion(CachedFile dataFile, long splitBytes) throws IOException {
    NativeSplit.recordCompletion(handle, dataFile.getHandle(), splitBytes);
  }

  @Override
  public void close() {
    NativeCalls.releaseHandle(handle);
  }
}
