package io.nearside.bridge.split;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Supplies the {@link ScanDescription#CACHE_TAG} parameters of a scan's partitions. */
@FunctionalInterface
public interface PartitionTags {
  /** For a table whose partitions have no tags. */
  PartitionTags NONE = partition -> null;

  /** Receives the new partitions of a batch together, before {@link #getCacheTag} is called. */
  default void loadPartitionTags(List<String> partitions) {}

  @Nullable String getCacheTag(String partition);
}
