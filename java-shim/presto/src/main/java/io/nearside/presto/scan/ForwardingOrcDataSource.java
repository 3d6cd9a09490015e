package io.nearside.presto.scan;

import com.facebook.presto.orc.DiskRange;
import com.facebook.presto.orc.OrcDataSource;
import com.facebook.presto.orc.OrcDataSourceId;
import com.facebook.presto.orc.OrcDataSourceInput;
import java.io.IOException;
import java.util.Map;

/** Forwards every method, including the default methods, to another data source. */
abstract class ForwardingOrcDataSource implements OrcDataSource {
  private final OrcDataSource delegate;

  ForwardingOrcDataSource(OrcDataSource delegate) {
    this.delegate = delegate;
  }

  @Override
  public OrcDataSourceId getId() {
    return delegate.getId();
  }

  @Override
  public long getReadBytes() {
    return delegate.getReadBytes();
  }

  @Override
  public long getReadTimeNanos() {
    return delegate.getReadTimeNanos();
  }

  @Override
  public long getSize() {
    return delegate.getSize();
  }

  @Override
  public void readFully(long position, byte[] buffer) throws IOException {
    delegate.readFully(position, buffer);
  }

  @Override
  public void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
    delegate.readFully(position, buffer, offset, length);
  }

  @Override
  public <K> Map<K, OrcDataSourceInput> readFully(Map<K, DiskRange> diskRanges) throws IOException {
    return delegate.readFully(diskRanges);
  }

  @Override
  public void close() throws IOException {
    delegate.close();
  }
}
