package io.nearside.presto.scan;

import com.facebook.presto.parquet.ParquetDataSource;
import com.facebook.presto.parquet.ParquetDataSourceId;
import java.io.IOException;
import java.util.Optional;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;

/** Forwards every method, including the default methods, to another data source. */
abstract class ForwardingParquetDataSource implements ParquetDataSource {
  private final ParquetDataSource delegate;

  ForwardingParquetDataSource(ParquetDataSource delegate) {
    this.delegate = delegate;
  }

  @Override
  public ParquetDataSourceId getId() {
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
  public void readFully(long position, byte[] buffer) {
    delegate.readFully(position, buffer);
  }

  @Override
  public void readFully(long position, byte[] buffer, int offset, int length) {
    delegate.readFully(position, buffer, offset, length);
  }

  @Override
  public Optional<ColumnIndex> readColumnIndex(ColumnChunkMetaData column) throws IOException {
    return delegate.readColumnIndex(column);
  }

  @Override
  public Optional<OffsetIndex> readOffsetIndex(ColumnChunkMetaData column) throws IOException {
    return delegate.readOffsetIndex(column);
  }

  @Override
  public void close() throws IOException {
    delegate.close();
  }
}
