package io.nearside.bridge.file;

import static java.util.Collections.unmodifiableMap;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadFactory;

/** Internal to the bridge: opens a catalog's files, and holds the state that they share. */
public final class FileOpener {
  private static final long DRAIN_TIMEOUT_SECONDS = 10;

  private final long catalogHandle;
  private final List<String> counterNames;
  private final boolean isKmsDataOnDiskAllowed;
  private final ValidationExecutor validationExecutor;

  public FileOpener(
      long catalogHandle,
      List<String> counterNames,
      boolean isKmsDataOnDiskAllowed,
      ThreadFactory threadFactory) {
    this.catalogHandle = catalogHandle;
    this.counterNames = new ArrayList<>(counterNames);
    this.isKmsDataOnDiskAllowed = isKmsDataOnDiskAllowed;
    validationExecutor = new ValidationExecutor(threadFactory);
  }

  public CachedFile openSplitFile(
      long splitHandle, String uri, FileVersion version, RemoteFile remoteFile) throws IOException {
    long handle =
        NativeFile.openFile(
            splitHandle, uri, version.length, version.modifiedMillis, version.contentId);
    return new CachedFile(this, handle, version.length, remoteFile);
  }

  public CachedFile openPath(PathFile file, RemoteFile remoteFile) throws IOException {
    long handle = openPathHandle(file, NativeFile.NO_HANDLE);
    return new CachedFile(this, handle, file.getVersion().length, remoteFile);
  }

  public void refreshPath(CachedFile openFile, PathFile file) throws IOException {
    openPathHandle(file, openFile.getHandle());
  }

  /** Waits a bounded time for queued validations. Later validations run on the reading thread. */
  public void drainValidations() {
    validationExecutor.shutdown();
    try {
      validationExecutor.awaitTermination(DRAIN_TIMEOUT_SECONDS, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  long getCatalogHandle() {
    return catalogHandle;
  }

  void submitValidation(Runnable validation) {
    validationExecutor.execute(validation);
  }

  boolean isKmsDataOnDiskAllowed() {
    return isKmsDataOnDiskAllowed;
  }

  Map<String, Long> toCounterMap(long[] counterValues) {
    Map<String, Long> counters = new LinkedHashMap<>();
    for (int index = 0; index < counterValues.length; index++) {
      counters.put(counterNames.get(index), counterValues[index]);
    }
    return unmodifiableMap(counters);
  }

  private long openPathHandle(PathFile file, long replacedHandle) throws IOException {
    return NativeFile.openPath(
        catalogHandle,
        replacedHandle,
        file.uri,
        file.getVersion().length,
        file.getVersion().contentId,
        file.accessCheckScope,
        file.isMemoryOnly || (file.isKmsEncrypted && !isKmsDataOnDiskAllowed));
  }
}
