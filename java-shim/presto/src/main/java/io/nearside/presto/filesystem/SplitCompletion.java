package io.nearside.presto.filesystem;

import com.google.common.io.Closer;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.split.WorkerSplit;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * Owns a split and its files, and reports how many bytes were read if the split ran to its end. A
 * cancelled or failed split is not reported, because it would lower the size estimate that detects
 * scans too large to cache.
 *
 * <p>A reader closes its stream before the outcome is known, so the files stay open until {@link
 * #close}.
 */
public final class SplitCompletion implements AutoCloseable {
  private final WorkerSplit split;
  private final long splitBytes;

  /** Closes in reverse order of registration, so the split outlives its files. */
  private final Closer closer = Closer.create();

  private boolean isComplete;
  private boolean isClosed;

  public SplitCompletion(WorkerSplit split, long splitBytes) {
    this.split = split;
    this.splitBytes = splitBytes;
    closer.register(split::close);
  }

  /** Takes ownership of {@code file}, unless this object is already closed. */
  public synchronized void addFile(CachedFile file) {
    if (isClosed) {
      return;
    }
    closer.register(file.deferClose());
    closer.register(() -> {
      if (isComplete) {
        split.recordCompletion(file, splitBytes);
      }
    });
  }

  public synchronized void markComplete() {
    isComplete = true;
  }

  @Override
  public synchronized void close() {
    isClosed = true;
    try {
      closer.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
