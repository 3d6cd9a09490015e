package io.nearside.bridge.metadata;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The callback that lists a directory on a miss. It retains the files for the caller. */
final class ListingLoader {
  private final MetadataCache.DirectoryLister lister;
  private @Nullable List<ListedFile> loadedFiles;

  ListingLoader(MetadataCache.DirectoryLister lister) {
    this.lister = lister;
  }

  /** Returns the files, or empty if the native library did not call {@link #loadListing}. */
  Optional<List<ListedFile>> getLoadedFiles() {
    return Optional.ofNullable(loadedFiles);
  }

  /** Returns a {@code Listing}, or null if it is too large to cache. */
  @SuppressWarnings("unused") // The native library calls it.
  private byte @Nullable [] loadListing() throws IOException {
    loadedFiles = lister.listFiles();
    return ListingCodec.encodeListing(loadedFiles);
  }
}
