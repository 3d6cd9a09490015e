package io.nearside.trino;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.split.SplitContext;
import io.nearside.trino.filesystem.SplitFiles;
import io.nearside.trino.filesystem.SplitStorage;

/** Operations on a native cache that several tests need. */
public final class TestCaches {
  private TestCaches() {}

  public static CacheSettings createSettings(String catalogName) {
    return new CacheSettings(catalogName, "").setLocalNode("node", "localhost");
  }

  /** Opens a split that is admitted unconditionally. */
  public static SplitFiles openSplit(NearsideCache cache, String queryId, SplitStorage storage) {
    return new SplitFiles(
        cache.openSplit(new SplitContext(queryId, "schema", "table", "", AccessMode.CATALOG)),
        storage,
        false);
  }

  /** Polls until {@code statistic} is zero. The calling test must have a timeout. */
  public static void waitUntilZero(NearsideCache cache, String statistic)
      throws InterruptedException {
    while (cache.getStatistics().get(statistic) > 0) {
      Thread.sleep(1);
    }
  }
}
