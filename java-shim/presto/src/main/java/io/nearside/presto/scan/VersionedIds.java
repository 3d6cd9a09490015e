package io.nearside.presto.scan;

/**
 * Builds keys for Presto's ORC and Parquet metadata caches. Presto keys those caches by path alone,
 * so without a file version they would return the metadata of an overwritten file.
 */
final class VersionedIds {
  private VersionedIds() {}

  /** The result is readable because Presto prints it in the error message for a corrupt file. */
  static String formatId(Object dataSourceId, String fileVersion) {
    return dataSourceId + " (" + fileVersion + ")";
  }
}
