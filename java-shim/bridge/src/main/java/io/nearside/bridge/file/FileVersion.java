package io.nearside.bridge.file;

import org.jspecify.annotations.Nullable;

/** Distinguishes one content of a path from the others that the path has had. */
public final class FileVersion {
  // The native library reads these two fields by name.
  final long length;
  final long modifiedMillis;

  /** Empty unless the file is immutable. */
  final String contentId;

  private FileVersion(long length, long modifiedMillis, String contentId) {
    this.length = length;
    this.modifiedMillis = modifiedMillis;
    this.contentId = contentId;
  }

  public FileVersion(long length, long modifiedMillis) {
    this(length, modifiedMillis, "");
  }

  /**
   * Returns the version of a file that never changes.
   *
   * @param contentId distinguishes the file from others that have had the same path
   */
  public static FileVersion ofImmutableFile(long length, String contentId) {
    return new FileVersion(length, 0, contentId);
  }

  @Override
  public boolean equals(@Nullable Object object) {
    if (!(object instanceof FileVersion)) {
      return false;
    }
    FileVersion other = (FileVersion) object;
    return length == other.length
        && modifiedMillis == other.modifiedMillis
        && contentId.equals(other.contentId);
  }

  @Override
  public int hashCode() {
    return Long.hashCode(length ^ modifiedMillis);
  }
}
