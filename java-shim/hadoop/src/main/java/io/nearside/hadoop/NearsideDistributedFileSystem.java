package io.nearside.hadoop;

import io.nearside.bridge.file.PathFile;
import io.nearside.bridge.internals.HadoopInternals;
import io.nearside.hadoop.stream.StorageStream;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.protocol.ExtendedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.io.IOUtils;

/**
 * The caching implementation for {@code fs.hdfs.impl}. It is a subclass, because the HDFS tools and
 * many clients cast to {@link DistributedFileSystem}.
 *
 * <p>Every file is opened in HDFS with the caller's credentials. The NameNode, and the key server
 * for an encryption zone, check permissions at that point, so a hit needs no further access check.
 */
public final class NearsideDistributedFileSystem extends DistributedFileSystem {
  private Optional<ClientCache> cache = Optional.empty();
  private volatile boolean verifiesChecksums = true;

  @Override
  public void initialize(URI uri, Configuration configuration) throws IOException {
    cache = ClientCache.forConfiguration(configuration);
    super.initialize(uri, configuration);
  }

  @Override
  public void setVerifyChecksum(boolean verifyChecksum) {
    super.setVerifyChecksum(verifyChecksum);
    verifiesChecksums = verifyChecksum;
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    FSDataInputStream stream = super.open(path, bufferSize);
    // A symbolic link can resolve to another file system, which applies its own caching.
    if (!cache.isPresent() || stream.getClass() != HdfsDataInputStream.class) {
      return stream;
    }
    HdfsDataInputStream hdfsStream = (HdfsDataInputStream) stream;
    if (hdfsStream.getVisibleLength() == 0 || HadoopInternals.isUnderConstruction(hdfsStream)) {
      return hdfsStream;
    }
    try {
      return CachedHdfsStream.wrap(
          hdfsStream,
          ClientInputStream.open(
              cache.get(),
              describeFile(path, hdfsStream),
              new StorageStream(hdfsStream),
              () -> {}));
    } catch (IOException | RuntimeException e) {
      IOUtils.closeStream(hdfsStream);
      throw e;
    }
  }

  /**
   * Identifies the content by its blocks. Within one generation stamp, HDFS can append to a block
   * but never changes its existing bytes.
   */
  private PathFile describeFile(Path path, HdfsDataInputStream hdfsStream) throws IOException {
    // Data that was read without checksum verification may come from a corrupt replica.
    StringBuilder contentId = new StringBuilder(verifiesChecksums ? "verified" : "unverified");
    for (LocatedBlock locatedBlock : hdfsStream.getAllBlocks()) {
      ExtendedBlock block = locatedBlock.getBlock();
      contentId.append(' ').append(block.getBlockPoolId());
      contentId.append(' ').append(block.getBlockId());
      contentId.append(' ').append(block.getGenerationStamp());
    }
    String uri = getUri() + makeQualified(path).toUri().getPath();
    PathFile file = new PathFile(uri, hdfsStream.getVisibleLength(), contentId.toString());
    return HadoopInternals.isUnencrypted(hdfsStream) ? file : file.setMemoryOnly();
  }
}
