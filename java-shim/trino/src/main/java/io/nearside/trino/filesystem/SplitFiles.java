package io.nearside.trino.filesystem;

import static com.google.common.base.CaseFormat.LOWER_CAMEL;
import static com.google.common.base.CaseFormat.LOWER_UNDERSCORE;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.scan.ScanRequest;
import io.nearside.bridge.scan.SplitScan;
import io.nearside.bridge.split.WorkerSplit;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.metrics.Metric;
import io.trino.spi.metrics.Metrics;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The files that one split reads through the cache. This class is thread-safe. */
public final class SplitFiles implements FileScope, Closeable {
  private final WorkerSplit split;
  private final SplitStorage storage;
  private final boolean hasDynamicEndpoints;

  /** In the order of opening, so the split's data file is first. */
  private final Map<FileKey, CachedFile> openFiles = new LinkedHashMap<>();

  private List<Map<String, Long>> countersByFile = List.of();
  private Metrics metrics = Metrics.EMPTY;

  private record FileKey(Location location, FileVersion version) {}

  /**
   * Takes ownership of {@code split}.
   *
   * @param hasDynamicEndpoints see {@link StorageAccess#hasDynamicEndpoints}
   */
  public SplitFiles(WorkerSplit split, SplitStorage storage, boolean hasDynamicEndpoints) {
    this.split = split;
    this.storage = storage;
    this.hasDynamicEndpoints = hasDynamicEndpoints;
  }

  @Override
  public TrinoInput openInput(TrinoInputFile file) throws IOException {
    return new CachingInput(file, getCachedFile(file));
  }

  @Override
  public TrinoInputStream openStream(TrinoInputFile file) throws IOException {
    return CachingInputStream.open(file, getCachedFile(file));
  }

  /**
   * Returns empty if the split must be read without the scan cache. The caller must close the scan.
   */
  public Optional<SplitScan> openScan(TrinoInputFile file, ScanRequest request) {
    try {
      return SplitScan.open(getCachedFile(file), request);
    } catch (IOException _) {
      // The delegate's reader repeats the failed request, and reports it with its own error code.
      return Optional.empty();
    }
  }

  /**
   * Returns the sums of the files' counters. The result is reused while they are unchanged, because
   * the engine calls this after every page and a served page changes no counter.
   */
  public synchronized Metrics getMetrics() {
    List<Map<String, Long>> currentCounters = new ArrayList<>();
    openFiles.values().forEach(file -> currentCounters.add(file.getCounters()));
    if (!currentCounters.equals(countersByFile)) {
      countersByFile = currentCounters;
      metrics = toMetrics(currentCounters);
    }
    return metrics;
  }

  /** Records that the split, whose length is {@code splitBytes}, has been read to its end. */
  public synchronized void recordCompletion(long splitBytes) throws IOException {
    if (!openFiles.isEmpty()) {
      split.recordCompletion(openFiles.values().iterator().next(), splitBytes);
    }
  }

  @Override
  public synchronized void close() throws IOException {
    try (split) {
      for (CachedFile file : openFiles.values()) {
        file.close();
      }
    }
  }

  /**
   * All reads of one file share one {@link CachedFile}, which ensures that they see a single
   * version.
   */
  private synchronized CachedFile getCachedFile(TrinoInputFile file) throws IOException {
    FileKey key = new FileKey(file.location(), storage.getFileVersion(file));
    CachedFile cachedFile = openFiles.get(key);
    if (cachedFile == null) {
      StorageFile remoteFile = new StorageFile(storage, file.location(), file.length());
      String uri =
          hasDynamicEndpoints ? remoteFile.getUriWithEndpoint() : file.location().toString();
      cachedFile = split.openFile(uri, key.version(), remoteFile);
      openFiles.put(key, cachedFile);
    }
    return cachedFile;
  }

  private static Metrics toMetrics(List<Map<String, Long>> countersByFile) {
    Map<String, Long> totals = new HashMap<>();
    countersByFile.forEach(
        counters -> counters.forEach((name, count) -> totals.merge(name, count, Long::sum)));
    Map<String, Metric<?>> metrics = new HashMap<>();
    totals.forEach((name, total) -> {
      if (total > 0) {
        metrics.put(LOWER_UNDERSCORE.to(LOWER_CAMEL, "nearside_" + name), new LongCount(total));
      }
    });
    return new Metrics(metrics);
  }
}
