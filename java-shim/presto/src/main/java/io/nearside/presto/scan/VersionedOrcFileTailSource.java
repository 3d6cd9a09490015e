package io.nearside.presto.scan;

import static io.nearside.presto.scan.VersionedIds.formatId;

import com.facebook.presto.orc.OrcDataSource;
import com.facebook.presto.orc.OrcDataSourceId;
import com.facebook.presto.orc.OrcWriteValidation;
import com.facebook.presto.orc.cache.OrcFileTailSource;
import com.facebook.presto.orc.metadata.MetadataReader;
import com.facebook.presto.orc.metadata.OrcFileTail;
import io.nearside.presto.filesystem.SplitScope;
import java.io.IOException;
import java.util.Optional;

/**
 * Adds the file version to the keys of Presto's ORC file tail cache. A split without a file version
 * bypasses that cache.
 */
public final class VersionedOrcFileTailSource implements OrcFileTailSource {
  private final OrcFileTailSource delegate;

  public VersionedOrcFileTailSource(OrcFileTailSource delegate) {
    this.delegate = delegate;
  }

  @Override
  public OrcFileTail getOrcFileTail(
      OrcDataSource dataSource,
      MetadataReader metadataReader,
      Optional<OrcWriteValidation> writeValidation,
      boolean cacheable)
      throws IOException {
    Optional<String> fileVersion = SplitScope.getCurrentFileVersion();
    if (!cacheable || !fileVersion.isPresent()) {
      return delegate.getOrcFileTail(dataSource, metadataReader, writeValidation, false);
    }
    OrcDataSourceId versionedId =
        new OrcDataSourceId(formatId(dataSource.getId(), fileVersion.get()));
    OrcDataSource versionedSource =
        new ForwardingOrcDataSource(dataSource) {
          @Override
          public OrcDataSourceId getId() {
            return versionedId;
          }
        };
    return delegate.getOrcFileTail(versionedSource, metadataReader, writeValidation, true);
  }
}
