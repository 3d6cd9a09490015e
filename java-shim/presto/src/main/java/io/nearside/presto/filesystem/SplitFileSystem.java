package io.nearside.presto.filesystem;

import com.facebook.presto.cache.CachingFileSystem;
import com.facebook.presto.hive.HiveFileContext;
import com.facebook.presto.hive.filesystem.ExtendedFileSystem;
import java.io.IOException;
import java.net.URI;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/**
 * Reads one split's file through the cache. Any other file is read from storage, because its
 * version is unknown.
 */
final class SplitFileSystem extends CachingFileSystem {
  private final Configuration catalogConfiguration;
  private final SplitScope scope;

  SplitFileSystem(
      ExtendedFileSystem delegate, Configuration catalogConfiguration, URI uri, SplitScope scope) {
    super(delegate, uri);
    this.catalogConfiguration = catalogConfiguration;
    this.scope = scope;
  }

  @Override
  public FSDataInputStream openFile(Path path, HiveFileContext context) throws Exception {
    return scope.isSplitFile(path) && context.getFileSize().isPresent()
        ? scope.openFile(createStorageFile(path, () -> dataTier.openFile(path, context)), context)
        : dataTier.openFile(path, context);
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return scope.isSplitFile(path)
        ? scope.openStream(createStorageFile(path, () -> dataTier.open(path, bufferSize)))
        : dataTier.open(path, bufferSize);
  }

  private StorageFile createStorageFile(Path path, Callable<FSDataInputStream> opener)
      throws IOException {
    return new StorageFile(dataTier, catalogConfiguration, scope.getS3Endpoint(), path, opener);
  }
}
