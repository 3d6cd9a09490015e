package io.nearside.bridge.split;

import static java.util.Collections.emptyList;

import io.nearside.bridge.jni.NativeCalls;
import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * On the coordinator: the scan of one table in one query. It decides how each split is cached and
 * where it runs, one batch at a time. It is thread-safe.
 *
 * @param <A> the engine's address type
 */
public final class CoordinatorScan<A> implements AutoCloseable {
  final long handle;
  private final SplitPlacer<A> placer;
  private final boolean isCacheable;
  private final Set<String> seenPartitions = new HashSet<>();
  private boolean isClosed;

  CoordinatorScan(SplitPlacer<A> placer, Protocol.BeginScanResponse response) {
    this.placer = placer;
    handle = response.getHandle();
    isCacheable = response.getIsCacheable();
  }

  /** If false, all splits bypass the cache and keep the addresses that the connector gave them. */
  public boolean isCacheable() {
    return isCacheable;
  }

  /**
   * Returns one assignment for each of {@code splits}, in the same order.
   *
   * <p>Returns an empty list after {@link #close}, because a batch can still complete after the
   * engine has closed its split source.
   */
  public synchronized List<SplitAssignment<A>> assignSplits(
      List<SplitDescription> splits, PartitionTags tags) {
    if (isClosed) {
      return emptyList();
    }
    Protocol.AssignSplitsRequest.Builder request = Protocol.AssignSplitsRequest.newBuilder();
    Map<String, Integer> partitionIndexes = new LinkedHashMap<>();
    for (SplitDescription split : splits) {
      Protocol.AssignSplitsRequest.Split.Builder message =
          Protocol.AssignSplitsRequest.Split.newBuilder()
              .setUri(split.uri)
              .setStart(split.start)
              .setLength(split.length)
              .setPartitionIndex(
                  partitionIndexes.computeIfAbsent(
                      split.partition, name -> partitionIndexes.size()))
              .setIsColumnar(split.isColumnar)
              .setIsMovable(split.isMovable);
      split.fileModifiedMillis.ifPresent(message::setFileModifiedMillis);
      request.addSplits(message);
    }
    addPartitions(request, partitionIndexes.keySet(), tags);
    return placer.assignSplits(this, request.build().toByteArray());
  }

  /** Ends the scan, and records it in the access history. */
  @Override
  public synchronized void close() {
    isClosed = true;
    NativeCalls.releaseHandle(handle);
  }

  void recordSchedulingDelay(long ticket, long delayNanos) {
    placer.recordSchedulingDelay(handle, ticket, delayNanos);
  }

  private void addPartitions(
      Protocol.AssignSplitsRequest.Builder request, Set<String> partitions, PartitionTags tags) {
    List<String> newPartitions = new ArrayList<>();
    for (String partition : partitions) {
      if (seenPartitions.add(partition)) {
        newPartitions.add(partition);
      }
    }
    tags.loadPartitionTags(newPartitions);
    for (String partition : partitions) {
      Protocol.AssignSplitsRequest.Partition.Builder message =
          Protocol.AssignSplitsRequest.Partition.newBuilder().setName(partition);
      Optional.ofNullable(tags.getCacheTag(partition)).ifPresent(message::setCacheTag);
      request.addPartitions(message);
    }
    request.setTotalPartitionCount(seenPartitions.size());
  }
}
