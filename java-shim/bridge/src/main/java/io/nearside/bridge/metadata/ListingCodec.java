package io.nearside.bridge.metadata;

import static io.nearside.bridge.jni.NativeCalls.parseMessage;

import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Converts between a list of files and the {@code Listing} message. */
final class ListingCodec {
  /** The estimated size of about a million files. A larger directory is listed every time. */
  private static final long MAX_LISTING_BYTES = 256 << 20;

  /** Estimates of the native memory that a file, a block and a replica take, without their text. */
  private static final int FILE_OVERHEAD_BYTES = 24;

  private static final int BLOCK_OVERHEAD_BYTES = 20;
  private static final int REPLICA_OVERHEAD_BYTES = 4;

  private ListingCodec() {}

  /** Returns null if the listing is too large to cache. */
  static byte @Nullable [] encodeListing(List<ListedFile> files) {
    Protocol.Listing.Builder listing = Protocol.Listing.newBuilder();
    Map<String, Integer> hostIndexes = new LinkedHashMap<>();
    long estimatedBytes = 0;
    for (ListedFile file : files) {
      if (estimatedBytes > MAX_LISTING_BYTES) {
        return null;
      }
      estimatedBytes += FILE_OVERHEAD_BYTES + file.getPath().length();
      listing
          .addPaths(file.getPath())
          .addLengths(file.getLength())
          .addModifiedMillis(file.getModifiedMillis())
          .addBlockCounts(file.getBlocks().size());
      for (ListedFile.Block block : file.getBlocks()) {
        estimatedBytes += BLOCK_OVERHEAD_BYTES;
        listing
            .addBlockOffsets(block.getOffset())
            .addBlockLengths(block.getLength())
            .addReplicaCounts(block.getHosts().size());
        for (String host : block.getHosts()) {
          estimatedBytes += REPLICA_OVERHEAD_BYTES + host.length();
          listing.addReplicaHostIndexes(
              hostIndexes.computeIfAbsent(host, newHost -> hostIndexes.size()));
        }
      }
    }
    return listing.addAllHosts(hostIndexes.keySet()).build().toByteArray();
  }

  static List<ListedFile> decodeListing(byte[] message) {
    Protocol.Listing listing = parseMessage(Protocol.Listing.parser(), message);
    List<ListedFile> files = new ArrayList<>(listing.getPathsCount());
    int blockIndex = 0;
    int replicaIndex = 0;
    for (int fileIndex = 0; fileIndex < listing.getPathsCount(); fileIndex++) {
      int blockCount = listing.getBlockCounts(fileIndex);
      List<ListedFile.Block> blocks = new ArrayList<>(blockCount);
      for (; blocks.size() < blockCount; blockIndex++) {
        int replicaCount = listing.getReplicaCounts(blockIndex);
        List<String> hosts = new ArrayList<>(replicaCount);
        for (; hosts.size() < replicaCount; replicaIndex++) {
          hosts.add(listing.getHosts(listing.getReplicaHostIndexes(replicaIndex)));
        }
        blocks.add(
            new ListedFile.Block(
                listing.getBlockOffsets(blockIndex), listing.getBlockLengths(blockIndex), hosts));
      }
      files.add(
          new ListedFile(
              listing.getPaths(fileIndex),
              listing.getLengths(fileIndex),
              listing.getModifiedMillis(fileIndex),
              blocks));
    }
    return files;
  }
}
