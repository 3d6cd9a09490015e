package io.nearside.tests.hadoop;

import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.JitMode;
import io.nearside.tests.fixtures.S3;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;

/** The servers that all Hadoop client tests share. They stop when the JVM exits. */
final class SharedServers {
  static final Path DIRECTORY = Path.of(System.getProperty("nearside.servers"));

  /** SeaweedFS cannot create a bucket for several seconds, so it starts in the background. */
  static final Future<S3> S3_SERVER =
      ForkJoinPool.commonPool().submit(() -> S3.start(DIRECTORY.resolve("s3")));

  static final Hdfs HDFS = startHdfs();

  private SharedServers() {}

  /**
   * Returns the core-site.xml properties that enable a cache in the directory {@code cacheName}.
   */
  static Map<String, Object> newSiteProperties(String cacheName) {
    return new HashMap<>(
        Map.of(
            "fs.hdfs.impl", "io.nearside.hadoop.NearsideDistributedFileSystem",
            "fs.s3a.impl", "io.nearside.hadoop.NearsideS3AFileSystem",
            "fs.cache.directories", DIRECTORY.resolve(cacheName),
            "fs.cache.max-sizes", "128MB"));
  }

  static Configuration newConfiguration(Map<String, Object> site) {
    Configuration configuration = new Configuration();
    configuration.addResource(new org.apache.hadoop.fs.Path(HDFS.getClientSiteFile().toString()));
    site.forEach((name, value) -> configuration.set(name, value.toString()));
    return configuration;
  }

  static FileSystem newHdfsClient(Map<String, Object> site) throws IOException {
    return FileSystem.newInstance(URI.create(HDFS.getUri("/")), newConfiguration(site));
  }

  /** Returns the value of the per-stream counter {@code nearside_<name>}. */
  static long getStreamCounter(FSDataInputStream stream, String name) {
    return stream.getIOStatistics().counters().get("nearside_" + name);
  }

  private static Hdfs startHdfs() {
    try {
      return Hdfs.start(DIRECTORY.resolve("hdfs"), JitMode.QUICK_START, Hdfs.Route.DIRECT);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
