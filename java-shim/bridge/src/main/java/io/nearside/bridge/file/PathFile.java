package io.nearside.bridge.file;

import java.util.UUID;

/**
 * One content of a file that belongs to no table. The file's {@link RemoteReader} must never return
 * bytes of another content.
 */
public final class PathFile {
  final String uri;
  private final FileVersion version;

  /** Empty if a hit needs no access check. Otherwise it is unique, so no check is shared. */
  String accessCheckScope = "";

  boolean isMemoryOnly;
  boolean isKmsEncrypted;

  /** {@code contentId} is the identifier that storage has for the content, such as an ETag. */
  public PathFile(String uri, long length, String contentId) {
    this.uri = uri;
    version = FileVersion.ofImmutableFile(length, contentId);
  }

  /** Requires an access check before a hit, for storage that checks no permission on open. */
  public PathFile requireAccessCheck() {
    accessCheckScope = UUID.randomUUID().toString();
    return this;
  }

  /** Forbids writing the file's data to disk. */
  public PathFile setMemoryOnly() {
    isMemoryOnly = true;
    return this;
  }

  /** If true, it has the effect of {@link CachedFile#markKmsEncrypted}. */
  public PathFile setKmsEncrypted(boolean isKmsEncrypted) {
    this.isKmsEncrypted = isKmsEncrypted;
    return this;
  }

  public FileVersion getVersion() {
    return version;
  }
}
