package io.nearside.tests.bench.reads;

import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInput;
import java.io.Closeable;
import java.io.IOException;
import java.time.Instant;

/** A cache in front of a local directory, connected to Trino's file system as in a catalog. */
interface LocalCache extends Closeable {
  /** The section of the published results. */
  String SECTION = "Trino's file system";

  /** The modification time of every source file. It is old enough for admission. */
  Instant MODIFICATION_TIME = Instant.ofEpochSecond(1_000_000_000);

  TrinoInput openInput(Location location, long length) throws IOException;

  /** Returns true if recovery is complete and no fill is pending. */
  boolean isIdle();

  /** Returns the number of bytes that were read from the source directory. */
  long getMissedBytes();

  default void waitUntilIdle() throws InterruptedException {
    while (!isIdle()) {
      Thread.sleep(1);
    }
  }
}
