package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;

/** The limits of the engine's file reader and of its heap, which a scan must observe. */
public final class ReaderLimits {
  final Protocol.ScanRequest.ReaderLimits message;

  /**
   * Describes the reader of one file.
   *
   * @param wholeFileBytes the file's length if the reader reads it whole, and otherwise zero
   * @param maxBufferBytes the reader reads a longer column of a row group in several parts
   * @param maxSpeculativeBytes the largest block that a fill may load without a request
   */
  public ReaderLimits(
      int maxPageRows,
      long maxPageBytes,
      long wholeFileBytes,
      long maxBufferBytes,
      long maxSpeculativeBytes) {
    message =
        Protocol.ScanRequest.ReaderLimits.newBuilder()
            .setMaxPageRows(maxPageRows)
            .setMaxPageBytes(maxPageBytes)
            .setWholeFileBytes(wholeFileBytes)
            .setMaxBufferBytes(maxBufferBytes)
            .setMaxSpeculativeBytes(maxSpeculativeBytes)
            .build();
  }

  public int getMaxPageRows() {
    return (int) message.getMaxPageRows();
  }

  public long getMaxPageBytes() {
    return message.getMaxPageBytes();
  }
}
