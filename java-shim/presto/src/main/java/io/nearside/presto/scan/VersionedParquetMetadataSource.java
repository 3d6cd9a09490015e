package io.nearside.presto.scan;

import static io.nearside.presto.scan.VersionedIds.formatId;

import com.facebook.presto.parquet.ParquetDataSource;
import com.facebook.presto.parquet.ParquetDataSourceId;
import com.facebook.presto.parquet.cache.ParquetFileMetadata;
import com.facebook.presto.parquet.cache.ParquetMetadataSource;
import io.nearside.presto.filesystem.SplitScope;
import java.io.IOException;
import java.util.Optional;
import org.apache.parquet.crypto.InternalFileDecryptor;

/**
 * Adds the file version to the keys of Presto's Parquet metadata cache. A split without a file
 * version bypasses that cache.
 */
public final class VersionedParquetMetadataSource implements ParquetMetadataSource {
  private final ParquetMetadataSource delegate;

  public VersionedParquetMetadataSource(ParquetMetadataSource delegate) {
    this.delegate = delegate;
  }

  @Override
  public ParquetFileMetadata getParquetMetadata(
      ParquetDataSource dataSource,
      long fileSize,
      boolean cacheable,
      long modificationTime,
      Optional<InternalFileDecryptor> decryptor,
      boolean readMaskedValue)
      throws IOException {
    Optional<String> fileVersion = SplitScope.getCurrentFileVersion();
    // A footer that was decrypted with one query's keys must not be served to another query.
    if (!cacheable || !fileVersion.isPresent() || decryptor.isPresent()) {
      return delegate.getParquetMetadata(
          dataSource, fileSize, false, modificationTime, decryptor, readMaskedValue);
    }
    ParquetDataSourceId versionedId =
        new ParquetDataSourceId(formatId(dataSource.getId(), fileVersion.get()));
    ParquetDataSource versionedSource =
        new ForwardingParquetDataSource(dataSource) {
          @Override
          public ParquetDataSourceId getId() {
            return versionedId;
          }
        };
    return delegate.getParquetMetadata(
        versionedSource, fileSize, true, modificationTime, decryptor, readMaskedValue);
  }
}
