package io.nearside.trino.hive;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static io.trino.plugin.hive.HiveSessionProperties.getOrcMaxBufferSize;
import static io.trino.plugin.hive.HiveSessionProperties.getOrcMaxReadBlockSize;
import static io.trino.plugin.hive.HiveSessionProperties.getOrcTinyStripeThreshold;
import static io.trino.plugin.hive.HiveSessionProperties.getParquetMaxReadBlockRowCount;
import static io.trino.plugin.hive.HiveSessionProperties.getParquetMaxReadBlockSize;
import static io.trino.plugin.hive.HiveSessionProperties.getParquetSmallFileThreshold;
import static io.trino.plugin.hive.HiveSessionProperties.isOrcBloomFiltersEnabled;
import static io.trino.plugin.hive.HiveSessionProperties.isParquetIgnoreStatistics;
import static io.trino.plugin.hive.HiveSessionProperties.isParquetUseColumnIndex;
import static io.trino.plugin.hive.HiveSessionProperties.isParquetVectorizedDecodingEnabled;
import static io.trino.plugin.hive.HiveSessionProperties.isUseOrcColumnNames;
import static io.trino.plugin.hive.HiveSessionProperties.isUseParquetColumnNames;
import static io.trino.plugin.hive.HiveSessionProperties.useParquetBloomFilter;

import com.google.inject.Injector;
import com.google.inject.Key;
import io.nearside.trino.internals.TrinoInternals;
import io.nearside.trino.scan.DecodedScan;
import io.nearside.trino.scan.ReaderSettings;
import io.nearside.trino.scan.layout.RowGroupLister;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.orc.OrcReader;
import io.trino.parquet.crypto.FileDecryptionProperties;
import io.trino.plugin.hive.HiveConfig;
import io.trino.plugin.hive.HivePageSourceFactory;
import io.trino.plugin.hive.HivePageSourceProvider;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.type.TypeManager;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The file readers of one Hive catalog, and their settings. */
final class HiveReaders {
  private final String trinoVersion;
  private final TypeManager typeManager;
  private final HiveConfig config;
  private final Set<HivePageSourceFactory> pageSourceFactories;
  private final RowGroupLister rowGroupLister;
  private final boolean decryptsParquet;

  HiveReaders(
      ConnectorContext context, Injector injector, TrinoFileSystemFactory fileSystemFactory) {
    trinoVersion = context.getSpiVersion();
    typeManager = context.getTypeManager();
    config = injector.getInstance(HiveConfig.class);
    TrinoInternals internals = new TrinoInternals(trinoVersion);
    Map<Key<?>, Object> replacements =
        Map.of(Key.get(TrinoFileSystemFactory.class), fileSystemFactory);
    pageSourceFactories =
        injector.getInstance(new Key<Set<HivePageSourceFactory>>() {}).stream()
            .map(factory -> internals.createInstance(injector, factory.getClass(), replacements))
            .collect(toImmutableSet());
    rowGroupLister = new RowGroupLister(injector);
    decryptsParquet =
        injector.getInstance(new Key<Optional<FileDecryptionProperties>>() {}).isPresent();
  }

  /** Returns the delegate's readers, one for each file format, on the caching file system. */
  Set<HivePageSourceFactory> getPageSourceFactories() {
    return pageSourceFactories;
  }

  RowGroupLister getRowGroupLister() {
    return rowGroupLister;
  }

  boolean decryptsParquet() {
    return decryptsParquet;
  }

  /** Returns Hive's page source provider with {@code factories} as its file readers. */
  ConnectorPageSourceProvider createProvider(Set<HivePageSourceFactory> factories) {
    return new HivePageSourceProvider(typeManager, config, factories);
  }

  /**
   * See {@link DecodedScan#decoderSettings}. A change to these lists makes cached columns
   * unreachable.
   */
  List<Object> getDecoderSettings(ConnectorSession session, boolean isOrc) {
    return isOrc
        ? List.of(
            trinoVersion,
            "ORC",
            config.getOrcLegacyDateTimeZone().getID(),
            rowGroupLister.readsLegacyOrcZoneIds(),
            isUseOrcColumnNames(session),
            isOrcBloomFiltersEnabled(session))
        : List.of(
            trinoVersion,
            "Parquet",
            config.getParquetDateTimeZone().getID(),
            isUseParquetColumnNames(session),
            isParquetVectorizedDecodingEnabled(session),
            isParquetIgnoreStatistics(session),
            isParquetUseColumnIndex(session),
            useParquetBloomFilter(session));
  }

  ReaderSettings getReaderSettings(ConnectorSession session, boolean isOrc) {
    return isOrc
        ? new ReaderSettings(
            OrcReader.MAX_BATCH_SIZE,
            getOrcMaxReadBlockSize(session),
            getOrcTinyStripeThreshold(session),
            getOrcMaxBufferSize(session))
        : new ReaderSettings(
            getParquetMaxReadBlockRowCount(session),
            getParquetMaxReadBlockSize(session),
            getParquetSmallFileThreshold(session),
            rowGroupLister.getParquetMaxBufferSize());
  }
}
