package io.nearside.tests.bench.reads;

import static java.util.Objects.requireNonNull;

import io.airlift.units.DataSize;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.split.SplitContext;
import io.nearside.trino.filesystem.CachingFileSystem;
import io.nearside.trino.filesystem.SplitFiles;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.local.LocalFileSystem;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Nearside's cache. Each file is read as a separate split. */
final class NearsideLocalCache implements LocalCache {
  private static final SplitContext SPLIT_CONTEXT =
      new SplitContext("query", "bench", "files", "", AccessMode.CATALOG);

  private final NearsideCache cache;
  private final TrinoFileSystem fileSystem;

  NearsideLocalCache(
      Path sourceDirectory, Path cacheDirectory, DataSize diskSize, DataSize memorySize)
      throws StartupException {
    cache =
        NearsideCache.open(
            new CacheSettings("bench", "")
                .setLocalNode("node", "host")
                .setDisks(
                    List.of(cacheDirectory.toString()), List.of(diskSize.toBytes()), List.of())
                .setMemoryBytes(memorySize.toBytes()));
    fileSystem = new CachingFileSystem(new LocalFileSystem(sourceDirectory));
  }

  long getStatistic(String name) {
    return requireNonNull(cache.getStatistics().get(name), name);
  }

  @Override
  public TrinoInput openInput(Location location, long length) throws IOException {
    SplitFiles splitFiles = new SplitFiles(cache.openSplit(SPLIT_CONTEXT), () -> fileSystem, false);
    return new SplitInput(
        splitFiles,
        splitFiles.callInScope(
            fileSystem.newInputFile(location, length, MODIFICATION_TIME)::newInput));
  }

  @Override
  public boolean isIdle() {
    return getStatistic("recovering") == 0 && getStatistic("pending_fill_bytes") == 0;
  }

  @Override
  public long getMissedBytes() {
    return getStatistic("remote_read_bytes");
  }

  @Override
  public void close() {
    cache.close();
  }

  /** An input that also closes its split. */
  private record SplitInput(SplitFiles splitFiles, TrinoInput delegate) implements TrinoInput {
    @Override
    public void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
      delegate.readFully(position, buffer, offset, length);
    }

    @Override
    public int readTail(byte[] buffer, int offset, int maxLength) throws IOException {
      return delegate.readTail(buffer, offset, maxLength);
    }

    @Override
    public void close() throws IOException {
      try (splitFiles) {
        delegate.close();
      }
    }
  }
}
