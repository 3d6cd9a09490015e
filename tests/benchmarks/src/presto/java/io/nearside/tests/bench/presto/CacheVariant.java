package io.nearside.tests.bench.presto;

import com.facebook.presto.hive.CacheQuota;
import com.facebook.presto.hive.HiveFileContext;
import com.facebook.presto.hive.filesystem.ExtendedFileSystem;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.HadoopExtendedFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** A cache under test. In its storage, every path resolves to the same local file. */
abstract class CacheVariant implements Closeable {
  static final URI ROOT = URI.create("file:///");

  final ExtendedFileSystem storage;
  final HiveFileContext fileContext;

  /** The number of times that a cache miss has opened the storage. */
  final AtomicLong missCount = new AtomicLong();

  CacheVariant(File sourceFile) throws IOException {
    RawLocalFileSystem localFileSystem =
        new RawLocalFileSystem() {
          @Override
          public File pathToFile(Path path) {
            return sourceFile;
          }

          @Override
          public FSDataInputStream open(Path path, int bufferSize) throws IOException {
            missCount.incrementAndGet();
            return super.open(path, bufferSize);
          }
        };
    localFileSystem.initialize(ROOT, new Configuration(false));
    storage = new HadoopExtendedFileSystem(localFileSystem);
    fileContext =
        new HiveFileContext(
            true,
            CacheQuota.NO_CACHE_CONSTRAINTS,
            Optional.empty(),
            OptionalLong.of(sourceFile.length()),
            OptionalLong.empty(),
            OptionalLong.empty(),
            sourceFile.lastModified(),
            false);
  }

  /** Returns the stream that PrestoDB's readers would get for {@code path}. */
  abstract FSDataInputStream openFile(Path path) throws Exception;

  /** Returns true if recovery is complete and no fill is pending. */
  abstract boolean isIdle();

  void waitUntilIdle() throws InterruptedException {
    while (!isIdle()) {
      Thread.sleep(1);
    }
  }
}
