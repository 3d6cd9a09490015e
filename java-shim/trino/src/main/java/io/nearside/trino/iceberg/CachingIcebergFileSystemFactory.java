package io.nearside.trino.iceberg;

import io.nearside.trino.filesystem.CachingFileSystem;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.plugin.iceberg.IcebergFileSystemFactory;
import io.trino.plugin.iceberg.IcebergTableCredentials;
import io.trino.spi.security.ConnectorIdentity;
import java.util.Map;

/** Wraps each of the delegate's file systems in a {@link CachingFileSystem}. */
record CachingIcebergFileSystemFactory(IcebergFileSystemFactory delegate)
    implements IcebergFileSystemFactory {
  @Override
  public TrinoFileSystem create(ConnectorIdentity identity, Map<String, String> fileIoProperties) {
    return new CachingFileSystem(delegate.create(identity, fileIoProperties));
  }

  @Override
  public TrinoFileSystem create(ConnectorIdentity identity, IcebergTableCredentials credentials) {
    return new CachingFileSystem(delegate.create(identity, credentials));
  }
}
