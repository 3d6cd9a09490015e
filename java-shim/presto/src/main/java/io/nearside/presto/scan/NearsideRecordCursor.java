package io.nearside.presto.scan;

import com.facebook.presto.common.type.Type;
import com.facebook.presto.spi.RecordCursor;
import io.airlift.slice.Slice;
import io.nearside.presto.filesystem.SplitCompletion;

/** Forwards to a Hive record cursor, and tells a {@link SplitCompletion} whether it finished. */
final class NearsideRecordCursor implements RecordCursor {
  private final RecordCursor delegate;
  private final SplitCompletion completion;

  NearsideRecordCursor(RecordCursor delegate, SplitCompletion completion) {
    this.delegate = delegate;
    this.completion = completion;
  }

  @Override
  public boolean advanceNextPosition() {
    boolean hasRow = delegate.advanceNextPosition();
    if (!hasRow) {
      completion.markComplete();
    }
    return hasRow;
  }

  @Override
  public void close() {
    try {
      delegate.close();
    } finally {
      completion.close();
    }
  }

  @Override
  public long getCompletedBytes() {
    return delegate.getCompletedBytes();
  }

  @Override
  public long getReadTimeNanos() {
    return delegate.getReadTimeNanos();
  }

  @Override
  public long getSystemMemoryUsage() {
    return delegate.getSystemMemoryUsage();
  }

  @Override
  public Type getType(int field) {
    return delegate.getType(field);
  }

  @Override
  public boolean getBoolean(int field) {
    return delegate.getBoolean(field);
  }

  @Override
  public long getLong(int field) {
    return delegate.getLong(field);
  }

  @Override
  public double getDouble(int field) {
    return delegate.getDouble(field);
  }

  @Override
  public Slice getSlice(int field) {
    return delegate.getSlice(field);
  }

  @Override
  public Object getObject(int field) {
    return delegate.getObject(field);
  }

  @Override
  public boolean isNull(int field) {
    return delegate.isNull(field);
  }
}
