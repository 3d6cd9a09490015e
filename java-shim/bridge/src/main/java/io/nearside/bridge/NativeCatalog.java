package io.nearside.bridge;

import java.io.IOException;

/** The native methods that manage a catalog. */
final class NativeCatalog {
  private NativeCatalog() {}

  /**
   * Takes a {@code CatalogConfig} and returns a {@code CatalogInfo}.
   *
   * @throws IllegalArgumentException with a message that names the invalid property
   */
  static native byte[] openCatalog(byte[] config);

  /** Takes a {@code MaintenanceRequest}. */
  static native void runMaintenance(long catalog, byte[] request) throws IOException;

  /** Takes an {@code EpochRequest}. */
  static native void updateEpochs(long catalog, byte[] request) throws IOException;
}
