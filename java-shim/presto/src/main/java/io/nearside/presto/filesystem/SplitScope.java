package io.nearside.presto.filesystem;

import com.facebook.presto.hive.CacheQuotaRequirement;
import com.facebook.presto.hive.CacheQuotaScope;
import com.facebook.presto.hive.HiveFileContext;
import com.facebook.presto.hive.HiveFileSplit;
import com.facebook.presto.hive.HiveSplit;
import com.facebook.presto.spi.ConnectorSession;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.split.QuotaScope;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.WorkerSplit;
import io.nearside.hadoop.stream.CachedInputStream;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.split.NearsideSplit;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/**
 * The split that a worker thread is opening. Presto calls the file system and the file metadata
 * sources without the split, so they get it from a thread-local variable.
 */
public final class SplitScope {
  private static final ThreadLocal<SplitScope> CURRENT = new ThreadLocal<>();

  private final NearsideSplit split;
  private final String s3Endpoint;
  private final WorkerSplit workerSplit;
  private final SplitCompletion completion;

  /**
   * Opens the split in the cache. The caller must close {@link #getCompletion}.
   *
   * @param isCacheable whether Presto's scheduler assigned the split to a preferred node
   */
  public SplitScope(
      CatalogCache catalog, ConnectorSession session, NearsideSplit split, boolean isCacheable) {
    this.split = split;
    s3Endpoint = catalog.getS3Endpoint();
    HiveSplit hiveSplit = split.getHiveSplit();
    SplitContext context =
        new SplitContext(
                session.getQueryId(),
                hiveSplit.getDatabase(),
                hiveSplit.getTable(),
                NearsideSplit.getPartitionName(hiveSplit),
                catalog.getAccessMode(session))
            .setAssignment(split.getStamp(), split.getTicket())
            .setAdmissionAllowed(isCacheable);
    CacheQuotaRequirement quota = hiveSplit.getCacheQuotaRequirement();
    quota
        .getQuota()
        .ifPresent(maxSize ->
            context.setEngineQuota(toQuotaScope(quota.getCacheQuotaScope()), maxSize.toBytes()));
    workerSplit = catalog.getConnectorCache().getCache().openSplit(context);
    completion = new SplitCompletion(workerSplit, hiveSplit.getFileSplit().getLength());
  }

  /**
   * Returns the {@link NearsideSplit#getFileVersion file version} of the current thread's split, or
   * empty if there is no such split or it must bypass Presto's caches.
   */
  public static Optional<String> getCurrentFileVersion() {
    return getCurrent()
        .map(scope -> scope.split.getFileVersion())
        .filter(fileVersion -> !fileVersion.isEmpty());
  }

  static Optional<SplitScope> getCurrent() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** Calls {@code action} with this object as the current thread's scope. */
  public <T> T callInScope(Supplier<T> action) {
    CURRENT.set(this);
    try {
      return action.get();
    } finally {
      CURRENT.remove();
    }
  }

  public SplitCompletion getCompletion() {
    return completion;
  }

  String getS3Endpoint() {
    return s3Endpoint;
  }

  boolean isSplitFile(Path path) {
    return path.equals(new Path(split.getHiveSplit().getFileSplit().getPath()));
  }

  /** Opens the file for Presto's ORC, Parquet and RCFile readers, which stop at its listed size. */
  FSDataInputStream openFile(StorageFile file, HiveFileContext context) throws IOException {
    FileVersion version =
        new FileVersion(context.getFileSize().getAsLong(), context.getModificationTime());
    return registerStream(file.openCachedStream(workerSplit, version, /* readsToEof= */ false));
  }

  /** Opens the file for Hadoop's record readers, such as the text reader, which have no context. */
  FSDataInputStream openStream(StorageFile file) throws IOException {
    HiveFileSplit fileSplit = split.getHiveSplit().getFileSplit();
    FileVersion version = new FileVersion(fileSplit.getFileSize(), fileSplit.getFileModifiedTime());
    return registerStream(file.openCachedStream(workerSplit, version, /* readsToEof= */ true));
  }

  private FSDataInputStream registerStream(CachedInputStream stream) {
    completion.addFile(stream.getFile());
    return new FSDataInputStream(stream);
  }

  /** A catalog with a partition quota fails to start, so that scope needs no mapping of its own. */
  private static QuotaScope toQuotaScope(CacheQuotaScope scope) {
    switch (scope) {
      case GLOBAL:
        return QuotaScope.GLOBAL;
      case SCHEMA:
        return QuotaScope.SCHEMA;
      default:
        return QuotaScope.TABLE;
    }
  }
}
