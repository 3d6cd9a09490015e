package io.nearside.bridge;

import static io.nearside.bridge.jni.NativeCalls.EMPTY_MESSAGE;
import static io.nearside.bridge.jni.NativeCalls.parseMessage;
import static java.util.Collections.unmodifiableList;

import com.sun.management.OperatingSystemMXBean;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.FileOpener;
import io.nearside.bridge.file.PathFile;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.jni.LogForwarder;
import io.nearside.bridge.jni.NativeCalls;
import io.nearside.bridge.jni.NativeLibrary;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.protocol.Protocol;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.SplitPlacer;
import io.nearside.bridge.split.Worker;
import io.nearside.bridge.split.WorkerSplit;
import io.nearside.bridge.stats.SystemTables;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadFactory;
import java.util.function.Supplier;

/**
 * The cache of one catalog on this node. All catalogs in a JVM share the memory tier, and any
 * directory that several of them configure.
 */
public final class NearsideCache implements AutoCloseable {
  private final long handle;
  private final List<String> clusterCounterNames;
  private final FileOpener fileOpener;
  private final MetadataCache metadataCache;
  private final SystemTables systemTables;
  private final Thread logThread;
  private final MaintenanceScheduler maintenanceScheduler;

  private NearsideCache(Protocol.CatalogInfo catalog, boolean isKmsDataOnDiskAllowed) {
    handle = catalog.getHandle();
    clusterCounterNames = unmodifiableList(new ArrayList<>(catalog.getClusterCounterNamesList()));
    fileOpener =
        new FileOpener(
            handle,
            catalog.getFileCounterNamesList(),
            isKmsDataOnDiskAllowed,
            createThreadFactory("nearside-validation"));
    metadataCache = new MetadataCache(handle);
    systemTables = new SystemTables(handle, catalog.getSystemTablesList());
    logThread = createThreadFactory("nearside-log").newThread(new LogForwarder());
    logThread.start();
    try {
      maintenanceScheduler =
          new MaintenanceScheduler(
              handle, catalog.getHasAdvisor(), createThreadFactory("nearside-maintenance"));
    } catch (RuntimeException | Error e) {
      logThread.interrupt();
      throw e;
    }
  }

  /** Opens a cache without waiting for its disks, which serve hits while they recover. */
  public static NearsideCache open(CacheSettings settings) throws StartupException {
    NativeLibrary.load(settings.getTempDirectory());
    Protocol.CatalogInfo catalog;
    try {
      byte[] response = NativeCatalog.openCatalog(settings.serialize(getNonHeapMemoryBytes()));
      catalog = parseMessage(Protocol.CatalogInfo.parser(), response);
    } catch (IllegalArgumentException e) {
      throw new StartupException(String.valueOf(e.getMessage()));
    }
    try {
      return new NearsideCache(catalog, settings.isKmsDataOnDiskAllowed());
    } catch (RuntimeException | Error e) {
      NativeCalls.releaseHandle(catalog.getHandle());
      throw e;
    }
  }

  /**
   * Creates the object that assigns splits to workers. A catalog must have at most one.
   *
   * @param workerSupplier lists the workers that can run splits; only a coordinator calls it
   */
  public <A> SplitPlacer<A> createSplitPlacer(Supplier<List<Worker<A>>> workerSupplier) {
    SplitPlacer<A> placer = new SplitPlacer<>(handle, workerSupplier);
    // A worker's grace period must start when it leaves, even if no scan runs at that time.
    maintenanceScheduler.scheduleOnCoordinator(placer::refreshWorkersIfDue);
    return placer;
  }

  /**
   * On a worker, opens a split: checks and counts its assignment, applies the invalidations that it
   * carries, and decides its admission. The caller must close the result.
   */
  public WorkerSplit openSplit(SplitContext context) {
    return new WorkerSplit(handle, context, fileOpener);
  }

  /**
   * In a Hadoop client, opens a file that belongs to no table. It does no remote I/O. The caller
   * must close the result.
   */
  public CachedFile openPath(PathFile file, RemoteFile remoteFile) throws IOException {
    return fileOpener.openPath(file, remoteFile);
  }

  /**
   * Applies this cache's current rules and invalidations to {@code openFile}, which {@link
   * #openPath} of any cache returned for {@code file}.
   */
  public void refreshPath(CachedFile openFile, PathFile file) throws IOException {
    fileOpener.refreshPath(openFile, file);
  }

  /**
   * On the coordinator, drops tables or partitions: their cached data is never served again, and is
   * erased.
   */
  public void dropTables(List<TableKey> tables) throws IOException {
    Protocol.EpochRequest.Builder request = Protocol.EpochRequest.newBuilder();
    Protocol.TableKeys.Builder keys = request.getDropBuilder();
    tables.forEach(table -> keys.addKeys(table.getHash()));
    updateEpochs(request);
  }

  /** Like {@link #dropTables}, but does no I/O. The drop is durable after {@link #saveEpochs}. */
  public void dropTableUnsaved(TableKey table) throws IOException {
    updateEpochs(Protocol.EpochRequest.newBuilder().setDropUnsaved(table.getHash()));
  }

  /** Makes all earlier drops durable with at most one write. */
  public void saveEpochs() throws IOException {
    updateEpochs(Protocol.EpochRequest.newBuilder().setSave(EMPTY_MESSAGE));
  }

  /**
   * Like {@link #dropTables}, for a table or partition whose files may have been replaced with the
   * same length and modification time.
   *
   * @throws IOException if the invalidation cannot be made durable
   */
  public void invalidateTable(TableKey table) throws IOException {
    updateEpochs(Protocol.EpochRequest.newBuilder().setInvalidate(table.getHash()));
  }

  /** Returns the metadata cache. A Hadoop client cannot use it. */
  public MetadataCache getMetadataCache() {
    return metadataCache;
  }

  public SystemTables getSystemTables() {
    return systemTables;
  }

  /** Returns the metrics of {@code cache_nodes} and JMX by name, in the order of the columns. */
  public Map<String, Long> getStatistics() {
    return systemTables.getStatistics();
  }

  /**
   * Returns the columns of {@code cache_nodes} whose sums {@link #updateClusterStatistics} takes.
   */
  public List<String> getClusterCounterNames() {
    return clusterCounterNames;
  }

  /**
   * On the coordinator, gives the advisor the totals of all workers. Without them, it assumes that
   * each worker is like the coordinator.
   *
   * @param counters the sum of each column in {@link #getClusterCounterNames}
   */
  public void updateClusterStatistics(long capacityBytes, Map<String, Long> counters)
      throws IOException {
    Protocol.MaintenanceRequest.Builder request = Protocol.MaintenanceRequest.newBuilder();
    request
        .getUpdateClusterStatisticsBuilder()
        .setCapacityBytes(capacityBytes)
        .putAllCounters(counters);
    NativeCatalog.runMaintenance(handle, request.build().toByteArray());
  }

  /**
   * Waits a bounded time for pending fills, saves the access history, and releases the disks. Files
   * that are still open remain readable.
   */
  @Override
  public void close() {
    fileOpener.drainValidations();
    maintenanceScheduler.shutDown();
    NativeCalls.releaseHandle(handle);
    logThread.interrupt();
  }

  private void updateEpochs(Protocol.EpochRequest.Builder request) throws IOException {
    NativeCatalog.updateEpochs(handle, request.build().toByteArray());
  }

  private static ThreadFactory createThreadFactory(String threadName) {
    return task -> {
      Thread thread = new Thread(task, threadName);
      thread.setDaemon(true);
      thread.setContextClassLoader(NearsideCache.class.getClassLoader());
      return thread;
    };
  }

  /** In a container, the JVM reports the container's limit as the physical memory size. */
  private static long getNonHeapMemoryBytes() {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    return Math.max(0, system.getTotalPhysicalMemorySize() - Runtime.getRuntime().maxMemory());
  }
}
