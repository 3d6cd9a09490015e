package io.nearside.tests.hadoop;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.HadoopCacheStatistics;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A file of seeded random bytes. */
record TestFile(Path path, ByteBuffer content) {
  static final int BLOCK_BYTES = 1 << 20;

  static TestFile write(FileSystem fileSystem, String path, int length, long seed)
      throws IOException {
    byte[] content = new byte[length];
    new SplittableRandom(seed).nextBytes(content);
    try (FSDataOutputStream output =
        fileSystem.create(new Path(path), true, 4096, (short) 1, BLOCK_BYTES)) {
      output.write(content);
    }
    return new TestFile(new Path(path), ByteBuffer.wrap(content));
  }

  int getLength() {
    return content.capacity();
  }

  /** Reads the whole file, verifies its bytes, and returns whether all came from the cache. */
  boolean readAndCheckHit(FileSystem fileSystem) throws IOException {
    try (FSDataInputStream stream = fileSystem.open(path)) {
      assertThat(ByteBuffer.wrap(stream.readAllBytes()).mismatch(content)).isEqualTo(-1);
      HadoopCacheStatistics.waitUntilIdle();
      return SharedServers.getStreamCounter(stream, "remote_read_bytes")
              + SharedServers.getStreamCounter(stream, "bypassed_read_bytes")
          == 0;
    }
  }

  void assertRangeMatches(FSDataInputStream stream, int position, int length) throws IOException {
    byte[] bytes = new byte[length];
    stream.readFully(position, bytes);
    assertThat(ByteBuffer.wrap(bytes).mismatch(content.slice(position, length))).isEqualTo(-1);
  }
}
