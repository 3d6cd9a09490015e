package io.nearside.tests.bench.presto;

import alluxio.client.file.cache.CacheManager;
import com.facebook.presto.cache.CacheConfig;
import com.facebook.presto.cache.CacheType;
import com.facebook.presto.cache.alluxio.AlluxioCacheConfig;
import com.facebook.presto.cache.alluxio.AlluxioCachingConfigurationProvider;
import com.facebook.presto.cache.alluxio.AlluxioCachingFileSystem;
import io.airlift.units.DataSize;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/** PrestoDB's built-in cache. */
final class AlluxioVariant extends CacheVariant {
  /** By default, PrestoDB passes every read to another thread in order to enforce a timeout. */
  static final String NO_TIMEOUT = "timeout.duration=-1";

  private final AlluxioCachingFileSystem fileSystem;
  private final CacheManager manager;

  /**
   * Each of {@code overrides} is {@code key=value}, without the prefix {@code
   * alluxio.user.client.cache}.
   */
  AlluxioVariant(File sourceFile, File cacheDirectory, long diskBytes, String... overrides)
      throws Exception {
    super(sourceFile);
    Files.createDirectories(cacheDirectory.toPath());
    Configuration configuration = new Configuration(false);
    new AlluxioCachingConfigurationProvider(
            new CacheConfig()
                .setCachingEnabled(true)
                .setCacheType(CacheType.ALLUXIO)
                .setBaseDirectory(cacheDirectory.toURI()),
            new AlluxioCacheConfig().setMaxCacheSize(DataSize.succinctBytes(diskBytes)))
        .updateConfiguration(configuration, null, ROOT);
    for (String override : overrides) {
      String[] keyAndValue = override.split("=", 2);
      configuration.set("alluxio.user.client.cache." + keyAndValue[0], keyAndValue[1]);
    }
    fileSystem = new AlluxioCachingFileSystem(storage, ROOT);
    fileSystem.initialize(ROOT, configuration);

    // Alluxio's cache is a singleton. Clearing the reference lets the next variant create another.
    Field field = CacheManager.Factory.class.getDeclaredField("CACHE_MANAGER");
    field.setAccessible(true);
    manager = (CacheManager) ((AtomicReference<?>) field.get(null)).getAndSet(null);
  }

  @Override
  FSDataInputStream openFile(Path path) throws Exception {
    return fileSystem.openFile(path, fileContext);
  }

  @Override
  boolean isIdle() {
    return manager.state() == CacheManager.State.READ_WRITE;
  }

  @Override
  public void close() throws IOException {
    try {
      manager.close();
    } catch (Exception e) {
      throw new IOException("Failed to close the Alluxio cache", e);
    }
  }
}
