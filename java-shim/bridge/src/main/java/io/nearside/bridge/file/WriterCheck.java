package io.nearside.bridge.file;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Detects whether a writer has a file open, with the cheapest request that storage supports. */
public final class WriterCheck {
  /** The file systems in which the length in a file's status includes every readable byte. */
  private static final List<String> EXACT_LENGTH_SCHEMES =
      Arrays.asList(
          "abfs", "abfss", "file", "gs", "local", "memory", "s3", "s3a", "s3n", "wasb", "wasbs");

  /** Asks the HDFS NameNode about the file. */
  public interface NameNodeQuery {
    /** Returns whether a writer has the file open, or empty if the file is not in HDFS. */
    Optional<Boolean> isOpenForWrite() throws IOException;
  }

  /** Opens the file in storage, bypassing the cache. */
  public interface StreamOpener<S extends InputStream> {
    S openStream() throws IOException;
  }

  /** Moves a stream to an absolute position. */
  public interface Seeker<S extends InputStream> {
    void seek(S stream, long position) throws IOException;
  }

  private WriterCheck() {}

  /** Returns whether a file with this URI scheme can be longer than its status reports. */
  public static boolean isRequired(String scheme) {
    return !EXACT_LENGTH_SCHEMES.contains(scheme.toLowerCase(Locale.ROOT));
  }

  /**
   * Returns whether a writer may have added bytes that the file's status does not include. On HDFS,
   * this makes one NameNode call. On any other file system for which {@link #isRequired} is true,
   * it checks that the stream ends at {@code listedLength}.
   *
   * @param listedLength the length in the file's status, which must be positive
   */
  public static <S extends InputStream> boolean isUnderConstruction(
      String scheme,
      long listedLength,
      NameNodeQuery nameNode,
      StreamOpener<S> opener,
      Seeker<S> seeker)
      throws IOException {
    if (!isRequired(scheme)) {
      return false;
    }
    Optional<Boolean> isOpenForWrite = nameNode.isOpenForWrite();
    if (isOpenForWrite.isPresent()) {
      return isOpenForWrite.get();
    }
    try (S stream = opener.openStream()) {
      // Some file systems reject a seek to the end of the file, so this starts at the last byte.
      seeker.seek(stream, listedLength - 1);
      return stream.read() < 0 || stream.read() >= 0;
    }
  }
}
