package io.nearside.bridge.metadata;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The native methods of the metadata cache. */
final class NativeMetadata {
  private NativeMetadata() {}

  /** Hashes the name of a table, or of its partition unless {@code partition} is null. */
  static native long hashTableName(String schema, String table, @Nullable String partition);

  /**
   * Returns the sum of the version of {@code table} and the version of {@code partition}, or of the
   * table's list of partition names if {@code isPartitionNames} is true.
   */
  static native long getVersion(long catalog, long table, long partition, boolean isPartitionNames)
      throws IOException;

  /** Takes a {@code MetadataRequest} and returns a {@code MetadataResponse}. */
  static native byte[] handleMetadataRequest(long catalog, byte[] request) throws IOException;

  /**
   * Takes a {@code ListingRequest}, and returns a {@code Listing} on a hit and null otherwise. On a
   * miss it calls {@code loader} if the listing may be cached.
   */
  static native byte @Nullable [] findListing(long catalog, byte[] request, ListingLoader loader)
      throws IOException;
}
