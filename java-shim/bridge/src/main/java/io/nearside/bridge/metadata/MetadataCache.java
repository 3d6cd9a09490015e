package io.nearside.bridge.metadata;

import static io.nearside.bridge.jni.NativeCalls.EMPTY_MESSAGE;
import static io.nearside.bridge.jni.NativeCalls.callUnchecked;
import static io.nearside.bridge.jni.NativeCalls.parseMessage;

import io.nearside.bridge.protocol.Protocol;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * The cached listings of one catalog, and the versions that invalidate both them and the
 * metastore's objects.
 *
 * <p>The engine caches metastore objects itself. It reads a version before it loads an object, and
 * may use the object while that version is unchanged.
 */
public final class MetadataCache {
  private final long catalogHandle;

  /** Lists a directory in storage. */
  public interface DirectoryLister {
    List<ListedFile> listFiles() throws IOException;
  }

  /** Internal to the bridge. */
  public MetadataCache(long catalogHandle) {
    this.catalogHandle = catalogHandle;
  }

  /** Returns true if the rules allow caching any listing of the table. */
  public boolean isListingCached(String schema, String table) {
    return getTableRule(schema, table).getIsListingCached();
  }

  /** Returns true if the rules exclude the whole table from the cache. */
  public boolean isTableExcluded(String schema, String table) {
    return getTableRule(schema, table).getIsExcluded();
  }

  /**
   * Returns a directory's files from the cache or from {@code lister}. Returns empty, without
   * calling {@code lister}, if the listing may not be cached.
   */
  public Optional<List<ListedFile>> listFiles(ListingRequest request, DirectoryLister lister)
      throws IOException {
    ListingLoader loader = new ListingLoader(lister);
    try {
      byte[] cachedListing = NativeMetadata.findListing(catalogHandle, request.message, loader);
      return cachedListing == null
          ? loader.getLoadedFiles()
          : Optional.of(ListingCodec.decodeListing(cachedListing));
    } catch (IllegalStateException loggedPanic) {
      return loader.getLoadedFiles();
    }
  }

  /**
   * Returns the version of a table or of one of its partitions.
   *
   * @param partition the key of the partition, or {@code table} again
   */
  public long getVersion(TableKey table, TableKey partition) {
    return callUnchecked(() ->
        NativeMetadata.getVersion(catalogHandle, table.getHash(), partition.getHash(), false));
  }

  /** Returns the version of the table's list of partition names. */
  public long getPartitionNamesVersion(TableKey table) {
    return callUnchecked(
        () -> NativeMetadata.getVersion(catalogHandle, table.getHash(), table.getHash(), true));
  }

  /** Invalidates the metadata of a table, including its partitions and listings. */
  public void invalidateTable(TableKey table) {
    sendRequest(newRequest().setInvalidateTable(table.getHash()));
  }

  public void invalidatePartition(TableKey table, String partition) {
    sendRequest(
        newRequest()
            .setInvalidatePartition(
                Protocol.MetadataRequest.PartitionKey.newBuilder()
                    .setTableKey(table.getHash())
                    .setPartitionKey(table.withPartition(partition).getHash())));
  }

  public void invalidateDirectory(String location) {
    sendRequest(newRequest().setInvalidateDirectory(location));
  }

  public void invalidateAll() {
    sendRequest(newRequest().setInvalidateAll(EMPTY_MESSAGE));
  }

  /** Invalidates everything because notification events were lost, and counts a reset. */
  public void resetAfterLostEvents() {
    sendRequest(newRequest().setReset(EMPTY_MESSAGE));
  }

  /**
   * Applies events of the notification log, and returns the new log position.
   *
   * @param logPosition the id after which {@code events} were requested
   * @param latestEventId the id of the log's last event at the time of that request
   */
  public long applyEvents(long logPosition, long latestEventId, EventBatch events) {
    return sendRequest(newRequest().setApplyEvents(events.toMessage(logPosition, latestEventId)))
        .getLogPosition();
  }

  /** Removes and returns the next partition that is ready to be preloaded, if there is one. */
  public Optional<Preload> pollPreload() {
    Protocol.MetadataResponse response = sendRequest(newRequest().setPollPreload(EMPTY_MESSAGE));
    return response.hasPreload()
        ? Optional.of(new Preload(response.getPreload()))
        : Optional.empty();
  }

  /** Counts a preload in {@code preloads}, or in {@code skipped_preloads} if it failed. */
  public void recordPreload(boolean hasSucceeded) {
    sendRequest(newRequest().setRecordPreload(hasSucceeded));
  }

  /** Counts lookups in the engine's own cache of metastore objects. */
  public void recordLookups(long hitCount, long missCount) {
    sendRequest(
        newRequest()
            .setRecordLookups(
                Protocol.MetadataRequest.Lookups.newBuilder()
                    .setHitCount(hitCount)
                    .setMissCount(missCount)));
  }

  private Protocol.MetadataResponse.TableRule getTableRule(String schema, String table) {
    Protocol.MetadataRequest.TableName.Builder name =
        Protocol.MetadataRequest.TableName.newBuilder().setSchema(schema).setTable(table);
    return sendRequest(newRequest().setGetTableRule(name)).getTableRule();
  }

  private static Protocol.MetadataRequest.Builder newRequest() {
    return Protocol.MetadataRequest.newBuilder();
  }

  private Protocol.MetadataResponse sendRequest(Protocol.MetadataRequest.Builder request) {
    byte[] message = request.build().toByteArray();
    return parseMessage(
        Protocol.MetadataResponse.parser(),
        callUnchecked(() -> NativeMetadata.handleMetadataRequest(catalogHandle, message)));
  }
}
