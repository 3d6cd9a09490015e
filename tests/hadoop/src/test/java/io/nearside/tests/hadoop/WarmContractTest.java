package io.nearside.tests.hadoop;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.HadoopCacheStatistics;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.junit.jupiter.api.AfterAll;

/** Reads each file completely before a contract test opens it, so that every test read is a hit. */
final class WarmContractTest extends AbstractContractTests {
  private final List<FSDataInputStream> streams = new CopyOnWriteArrayList<>();
  private final FileSystem warmingFileSystem;

  WarmContractTest() throws IOException {
    warmingFileSystem =
        new WarmingFileSystem(SharedServers.newHdfsClient(SharedServers.newSiteProperties("warm")));
  }

  @Override
  FileSystem getCachingFileSystem() {
    return warmingFileSystem;
  }

  @AfterAll
  void assertAllBytesCameFromCache() {
    assertThat(sumCounter("remote_read_bytes") + sumCounter("bypassed_read_bytes")).isZero();
    assertThat(sumCounter("hits")).isGreaterThan(100);
  }

  private long sumCounter(String counter) {
    return streams.stream()
        .mapToLong(stream -> SharedServers.getStreamCounter(stream, counter))
        .sum();
  }

  private final class WarmingFileSystem extends FilterFileSystem {
    WarmingFileSystem(FileSystem delegate) {
      super(delegate);
    }

    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
      warmCache(path);
      return trackStream(super.open(path, bufferSize));
    }

    @Override
    public FutureDataInputStreamBuilder openFile(Path path) {
      return createDataInputStreamBuilder(this, path);
    }

    @Override
    protected CompletableFuture<FSDataInputStream> openFileWithOptions(
        Path path, OpenFileParameters parameters) throws IOException {
      warmCache(path);
      return super.openFileWithOptions(path, parameters).thenApply(this::trackStream);
    }

    private void warmCache(Path path) throws IOException {
      if (fs.exists(path) && fs.getFileStatus(path).isFile()) {
        try (FSDataInputStream stream = fs.open(path)) {
          stream.readAllBytes();
        }
        HadoopCacheStatistics.waitUntilIdle();
      }
    }

    private FSDataInputStream trackStream(FSDataInputStream stream) {
      // The stream of an empty file is not wrapped, and has no statistics.
      if (stream.getIOStatistics() != null) {
        streams.add(stream);
      }
      return stream;
    }
  }
}
