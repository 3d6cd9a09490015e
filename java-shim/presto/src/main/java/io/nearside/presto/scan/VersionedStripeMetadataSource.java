package io.nearside.presto.scan;

import static io.nearside.presto.scan.VersionedIds.formatId;

import com.facebook.presto.common.RuntimeStats;
import com.facebook.presto.orc.DiskRange;
import com.facebook.presto.orc.OrcDataSource;
import com.facebook.presto.orc.OrcDataSourceId;
import com.facebook.presto.orc.OrcDataSourceInput;
import com.facebook.presto.orc.StreamId;
import com.facebook.presto.orc.StripeMetadataSource;
import com.facebook.presto.orc.StripeMetadataSourceFactory;
import com.facebook.presto.orc.StripeReader.StripeId;
import com.facebook.presto.orc.metadata.MetadataReader;
import com.facebook.presto.orc.metadata.PostScript.HiveWriterVersion;
import com.facebook.presto.orc.metadata.RowGroupIndex;
import com.facebook.presto.orc.metadata.statistics.HiveBloomFilter;
import com.facebook.presto.orc.stream.OrcInputStream;
import io.airlift.slice.Slice;
import io.nearside.presto.filesystem.SplitScope;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * Adds the file version to the keys of Presto's ORC stripe metadata caches. A split without a file
 * version bypasses those caches.
 */
public final class VersionedStripeMetadataSource implements StripeMetadataSource {
  private final StripeMetadataSource delegate;
  private final boolean hasFileVersion;
  private final String keySuffix;

  private VersionedStripeMetadataSource(
      StripeMetadataSource delegate, Optional<String> fileVersion) {
    this.delegate = delegate;
    hasFileVersion = fileVersion.isPresent();
    // The row index cache cannot be bypassed, so a reader without a version gets unique keys.
    keySuffix = fileVersion.orElseGet(() -> UUID.randomUUID().toString());
  }

  /**
   * Wraps every source that {@code factory} creates. The file version is captured at creation,
   * because a reader creates its source inside the {@link SplitScope} and uses it afterwards.
   */
  public static StripeMetadataSourceFactory wrapFactory(StripeMetadataSourceFactory factory) {
    return dwrfStripeCache ->
        new VersionedStripeMetadataSource(
            factory.create(dwrfStripeCache), SplitScope.getCurrentFileVersion());
  }

  @Override
  public Slice getStripeFooterSlice(
      OrcDataSource dataSource, StripeId stripeId, long offset, int length, boolean cacheable)
      throws IOException {
    return delegate.getStripeFooterSlice(
        dataSource, addVersion(stripeId), offset, length, cacheable && hasFileVersion);
  }

  @Override
  public Map<StreamId, OrcDataSourceInput> getInputs(
      OrcDataSource dataSource,
      StripeId stripeId,
      Map<StreamId, DiskRange> diskRanges,
      boolean cacheable)
      throws IOException {
    return delegate.getInputs(
        dataSource, addVersion(stripeId), diskRanges, cacheable && hasFileVersion);
  }

  @Override
  public List<RowGroupIndex> getRowIndexes(
      MetadataReader metadataReader,
      HiveWriterVersion writerVersion,
      StripeId stripeId,
      StreamId streamId,
      OrcInputStream input,
      List<HiveBloomFilter> bloomFilters,
      RuntimeStats runtimeStats)
      throws IOException {
    return delegate.getRowIndexes(
        metadataReader,
        writerVersion,
        addVersion(stripeId),
        streamId,
        input,
        bloomFilters,
        runtimeStats);
  }

  private StripeId addVersion(StripeId stripeId) {
    return new StripeId(
        new OrcDataSourceId(formatId(stripeId.getSourceId(), keySuffix)), stripeId.getOffset());
  }
}
