package io.nearside.tests.bench.presto;

import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.WorkerSplit;
import io.nearside.presto.filesystem.StorageFile;
import java.io.File;
import java.io.IOException;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/** Nearside's cache. Each file is read as a separate split. */
final class NearsideVariant extends CacheVariant {
  private static final SplitContext SPLIT_CONTEXT =
      new SplitContext("query", "bench", "files", "", AccessMode.CATALOG);

  private final NearsideCache cache;

  NearsideVariant(File sourceFile, File cacheDirectory, long diskBytes, long memoryBytes)
      throws IOException, StartupException {
    super(sourceFile);
    cache =
        NearsideCache.open(
            new CacheSettings("bench", "")
                .setLocalNode("node", "host")
                .setDisks(
                    singletonList(cacheDirectory.getPath()), singletonList(diskBytes), emptyList())
                .setMemoryBytes(memoryBytes));
  }

  long getStatistic(String name) {
    return cache.getStatistics().get(name);
  }

  @Override
  FSDataInputStream openFile(Path path) throws IOException {
    FileVersion version =
        new FileVersion(fileContext.getFileSize().getAsLong(), fileContext.getModificationTime());
    StorageFile file = new StorageFile(storage, path, () -> storage.openFile(path, fileContext));
    // The stream remains usable after its split is closed.
    try (WorkerSplit split = cache.openSplit(SPLIT_CONTEXT)) {
      return new FSDataInputStream(file.openCachedStream(split, version, false));
    }
  }

  @Override
  boolean isIdle() {
    return getStatistic("recovering") == 0 && getStatistic("pending_fill_bytes") == 0;
  }

  @Override
  public void close() {
    cache.close();
  }
}
