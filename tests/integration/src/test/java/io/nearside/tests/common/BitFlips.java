package io.nearside.tests.common;

import java.io.IOException;
import java.io.RandomAccessFile;

/** Simulates a disk that silently corrupts a cache's data file. */
public final class BitFlips {
  private static final int INTERVAL_BYTES = 100_000;

  private BitFlips() {}

  /** Flips one bit in every 100,000 bytes of {@code file}. */
  public static void flipBits(RandomAccessFile file) throws IOException {
    for (long position = INTERVAL_BYTES / 2; position < file.length(); position += INTERVAL_BYTES) {
      file.seek(position);
      int value = file.read();
      file.seek(position);
      file.write(value ^ 1);
    }
  }
}
