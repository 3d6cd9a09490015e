package io.nearside.hadoop;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.hadoop.crypto.CryptoInputStream;
import org.apache.hadoop.hdfs.DFSInputStream;
import org.apache.hadoop.hdfs.ReadStatistics;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.ExtendedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;

/**
 * Reads through the cache. It extends {@link HdfsDataInputStream}, because libhdfs requires that
 * class to get read statistics.
 */
final class CachedHdfsStream extends HdfsDataInputStream {
  private final HdfsDataInputStream delegate;

  private CachedHdfsStream(HdfsDataInputStream delegate, DFSInputStream source) {
    super(source);
    this.delegate = delegate;
  }

  private CachedHdfsStream(HdfsDataInputStream delegate, CryptoInputStream source) {
    super(source);
    this.delegate = delegate;
  }

  static CachedHdfsStream wrap(HdfsDataInputStream delegate, ClientInputStream cachedStream) {
    InputStream source = delegate.getWrappedStream();
    CachedHdfsStream stream =
        source instanceof CryptoInputStream
            ? new CachedHdfsStream(delegate, (CryptoInputStream) source)
            : new CachedHdfsStream(delegate, (DFSInputStream) source);
    // The superclass's constructors accept only HDFS streams, but every read goes to this field.
    stream.in = cachedStream;
    return stream;
  }

  @Override
  public DatanodeInfo getCurrentDatanode() {
    return delegate.getCurrentDatanode();
  }

  @Override
  public ExtendedBlock getCurrentBlock() {
    return delegate.getCurrentBlock();
  }

  @Override
  public List<LocatedBlock> getAllBlocks() throws IOException {
    return delegate.getAllBlocks();
  }

  @Override
  public long getVisibleLength() {
    return delegate.getVisibleLength();
  }

  /** The statistics count only the bytes read from DataNodes, so they exclude cache hits. */
  @Override
  public ReadStatistics getReadStatistics() {
    return delegate.getReadStatistics();
  }

  @Override
  public void clearReadStatistics() {
    delegate.clearReadStatistics();
  }
}
