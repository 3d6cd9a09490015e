package io.nearside.bridge.metadata;

import io.nearside.bridge.protocol.Protocol;

/** Identifies a directory of a table, and the identity that lists it. */
public final class ListingRequest {
  final byte[] message;

  /**
   * Describes one listing.
   *
   * @param partition empty if the directory belongs to no single partition
   * @param identityHash covers everything about the user that storage may check, or is empty for
   *     the catalog's own account
   * @param isAdmitted whether a listing that is fetched on a miss may be cached
   */
  public ListingRequest(
      String schema,
      String table,
      String partition,
      String location,
      String identityHash,
      boolean isAdmitted) {
    message =
        Protocol.ListingRequest.newBuilder()
            .setSchema(schema)
            .setTable(table)
            .setPartition(partition)
            .setLocation(location)
            .setIdentityHash(identityHash)
            .setIsAdmitted(isAdmitted)
            .build()
            .toByteArray();
  }
}
