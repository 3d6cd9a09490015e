package io.nearside.trino.scan;

import io.airlift.units.DataSize;
import io.nearside.bridge.scan.ReaderLimits;

/**
 * The session's settings for the page sizes and read sizes of the delegate's file reader.
 *
 * @param smallFileThreshold the reader reads a file of at most this size in one request
 */
public record ReaderSettings(
    int maxPageRowCount,
    DataSize maxPageSize,
    DataSize smallFileThreshold,
    DataSize maxBufferSize) {
  ReaderLimits toLimits(long fileLength) {
    return new ReaderLimits(
        maxPageRowCount,
        maxPageSize.toBytes(),
        fileLength <= smallFileThreshold.toBytes() ? fileLength : 0,
        maxBufferSize.toBytes(),
        FillHeapBudget.SHARED.getLimitBytes());
  }
}
