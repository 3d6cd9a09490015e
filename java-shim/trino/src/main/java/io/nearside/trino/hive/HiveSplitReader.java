package io.nearside.trino.hive;

import static io.trino.hive.formats.HiveClassNames.ORC_SERDE_CLASS;
import static io.trino.plugin.hive.parquet.ParquetPageSourceFactory.isParquetSerde;

import io.nearside.trino.catalog.PageSourceRequest;
import io.nearside.trino.catalog.SplitReader;
import io.nearside.trino.filesystem.SplitFiles;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.ConnectorPageSource;
import java.util.Optional;
import java.util.Set;

/** Decides whether one Hive split can use the scan cache, and opens it. */
record HiveSplitReader(HiveReaders readers, PageSourceRequest request, TrinoFileSystem fileSystem)
    implements SplitReader {
  @Override
  public TrinoFileSystem getFileSystem() {
    return fileSystem;
  }

  @Override
  public String getPartitionName() {
    return HiveTables.getPartitionName((HiveSplit) request.split());
  }

  @Override
  public Optional<ConnectorPageSource> createCachingPageSource(SplitFiles files) {
    HiveSplit split = (HiveSplit) request.split();
    // The rows of a transactional table depend on other files and on the transaction.
    boolean isTransactional =
        split.getAcidInfo().isPresent()
            || split.getSchema().isFullAcidTable()
            || ((HiveTableHandle) request.table()).getTransaction().isMerge();
    String serde = split.getSchema().serializationLibraryName();
    boolean isOrc = serde.equals(ORC_SERDE_CLASS);
    // Decrypted values must not be written to disk, or served to a query that lacks the key.
    boolean isUnencryptedParquet = isParquetSerde(serde) && !readers.decryptsParquet();
    if (isTransactional || !(isOrc || isUnencryptedParquet)) {
      return Optional.empty();
    }
    return Optional.of(
        request.createPageSource(
            readers.createProvider(
                Set.of(new CachingPageSourceFactory(readers, request, isOrc, fileSystem, files)))));
  }
}
