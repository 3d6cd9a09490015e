package io.nearside.bridge.internals;

import static io.nearside.bridge.internals.Reflection.findClass;
import static io.nearside.bridge.internals.Reflection.findInHierarchy;
import static io.nearside.bridge.internals.Reflection.getField;
import static io.nearside.bridge.internals.Reflection.getMethod;

import java.io.FilterInputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Inspects Hadoop's streams and file systems. Each engine loads its own copy of Hadoop, so classes
 * are matched by name.
 */
public final class HadoopInternals {
  private static final String DATA_STREAM = "org.apache.hadoop.fs.FSDataInputStream";
  private static final String BUFFERED_STREAM = "org.apache.hadoop.fs.BufferedFSInputStream";
  private static final String CHECKSUM_STREAM =
      "org.apache.hadoop.fs.ChecksumFileSystem$ChecksumFSInputChecker";
  private static final String CRYPTO_STREAM = "org.apache.hadoop.crypto.CryptoInputStream";
  private static final String DFS_STREAM = "org.apache.hadoop.hdfs.DFSInputStream";
  private static final String DFS = "org.apache.hadoop.hdfs.DistributedFileSystem";
  private static final String PATH = "org.apache.hadoop.fs.Path";

  private static final String CHECKSUM_STREAM_SOURCE_FIELD = "datas";
  private static final String IS_FILE_CLOSED_METHOD = "isFileClosed";

  /** The methods without parameters that this class calls. */
  private enum Getter {
    DATA_STREAM_SOURCE(DATA_STREAM, "getWrappedStream"),
    CRYPTO_STREAM_SOURCE(CRYPTO_STREAM, "getWrappedStream"),
    FILE_DESCRIPTOR(BUFFERED_STREAM, "getFileDescriptor"),
    /** It returns {@code LocatedBlocks.isUnderConstruction()}, which has no public accessor. */
    UNDER_CONSTRUCTION(DFS_STREAM, "shortCircuitForbidden"),
    FILTERED_FILE_SYSTEM("org.apache.hadoop.fs.FilterFileSystem", "getRawFileSystem"),
    EXTENDED_FILE_SYSTEM("org.apache.hadoop.fs.HadoopExtendedFileSystem", "getRawFileSystem");

    private final String className;
    private final String methodName;

    Getter(String className, String methodName) {
      this.className = className;
      this.methodName = methodName;
    }

    boolean appliesTo(Object target) {
      return findInHierarchy(target, className).isPresent();
    }

    Object invoke(Object target) throws ReflectiveOperationException {
      Class<?> type =
          findInHierarchy(target, className)
              .orElseThrow(() -> new ClassNotFoundException(className));
      return getMethod(type, methodName).invoke(target);
    }
  }

  /**
   * The classes that return the bytes of {@code getWrappedStream()} unchanged. Another subclass of
   * {@code FSDataInputStream} might decrypt them.
   */
  private static final List<String> PASS_THROUGH_STREAMS =
      Arrays.asList(
          DATA_STREAM,
          "io.trino.hdfs.TrinoFileSystemCache$InputStreamWrapper",
          "org.apache.hadoop.fs.ChecksumFileSystem$FSDataBoundedInputStream",
          "org.apache.hadoop.fs.InputStreamWrapper",
          "org.apache.hadoop.hdfs.DFSClient$DFSDataInputStream",
          "org.apache.hadoop.hdfs.client.HdfsDataInputStream");

  /** The classes that decrypt nothing, or only with configuration that the caller checks. */
  private static final List<String> UNENCRYPTED_STREAMS =
      Arrays.asList(
          DFS_STREAM,
          "com.facebook.presto.hive.s3.PrestoS3FileSystem$PrestoS3InputStream",
          "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFSInputStream",
          "org.apache.hadoop.fs.azure.NativeAzureFileSystem$NativeAzureFsInputStream",
          "org.apache.hadoop.hdfs.DFSStripedInputStream");

  private HadoopInternals() {}

  /**
   * Verifies every member that this class accesses in the Hadoop classes of {@code classLoader}. A
   * class that the loader lacks is skipped, because no instance of it can occur.
   *
   * @throws ReflectiveOperationException with a message that names the class and the member
   */
  public static void verifyMembers(ClassLoader classLoader) throws ReflectiveOperationException {
    for (Getter getter : Getter.values()) {
      Optional<Class<?>> type = findClass(classLoader, getter.className);
      if (type.isPresent()) {
        getMethod(type.get(), getter.methodName);
      }
    }
    Optional<Class<?>> checksumStream = findClass(classLoader, CHECKSUM_STREAM);
    if (checksumStream.isPresent()) {
      getField(checksumStream.get(), CHECKSUM_STREAM_SOURCE_FIELD);
    }
    Optional<Class<?>> hdfs = findClass(classLoader, DFS);
    if (hdfs.isPresent()) {
      getMethod(hdfs.get(), IS_FILE_CLOSED_METHOD, classLoader.loadClass(PATH));
    }
  }

  /**
   * Returns whether {@code stream} is known not to decrypt its data. The result is false for an
   * unknown class, if inspection fails, and for WebHDFS, whose server decrypts the files of an
   * encryption zone.
   */
  public static boolean isUnencrypted(Object stream) {
    String className = stream.getClass().getName();
    try {
      if (PASS_THROUGH_STREAMS.contains(className)) {
        return isUnencrypted(Getter.DATA_STREAM_SOURCE.invoke(stream));
      }
      if (className.equals(CHECKSUM_STREAM)) {
        return isUnencrypted(Reflection.readField(stream, CHECKSUM_STREAM_SOURCE_FIELD));
      }
      if (className.equals(BUFFERED_STREAM)) {
        // Only a local file has a file descriptor. The field access fails on Java 16 and later,
        // where the JDK's fields are closed to reflection.
        return Getter.FILE_DESCRIPTOR.invoke(stream) != null
            || isUnencrypted(getField(FilterInputStream.class, "in").get(stream));
      }
      return UNENCRYPTED_STREAMS.contains(className);
    } catch (ReflectiveOperationException | RuntimeException e) {
      return false;
    }
  }

  /**
   * Returns whether the NameNode reported a writer when {@code stream} was opened, or true if
   * inspection fails. It makes no remote call.
   */
  public static boolean isUnderConstruction(Object stream) {
    try {
      Object source = unwrap(stream, Getter.DATA_STREAM_SOURCE, Getter.CRYPTO_STREAM_SOURCE);
      return Getter.UNDER_CONSTRUCTION.appliesTo(source)
          && (Boolean) Getter.UNDER_CONSTRUCTION.invoke(source);
    } catch (ReflectiveOperationException | RuntimeException e) {
      return true;
    }
  }

  /**
   * Asks the NameNode whether a writer has the file open. Returns empty, without a remote call, if
   * {@code fileSystem} is not HDFS.
   *
   * @param fileSystem a Hadoop {@code FileSystem}
   * @param path a Hadoop {@code Path}
   */
  public static Optional<Boolean> isOpenForWrite(Object fileSystem, Object path)
      throws IOException {
    try {
      Object rawFileSystem =
          unwrap(fileSystem, Getter.FILTERED_FILE_SYSTEM, Getter.EXTENDED_FILE_SYSTEM);
      Optional<Class<?>> hdfs = findInHierarchy(rawFileSystem, DFS);
      if (!hdfs.isPresent()) {
        return Optional.empty();
      }
      Object isClosed =
          getMethod(hdfs.get(), IS_FILE_CLOSED_METHOD, path.getClass()).invoke(rawFileSystem, path);
      return Optional.of(!(Boolean) isClosed);
    } catch (ReflectiveOperationException e) {
      throw new IOException("isFileClosed failed for " + path, e);
    }
  }

  /** Applies {@code getters} repeatedly, and returns the first object to which none applies. */
  private static Object unwrap(Object wrapper, Getter... getters)
      throws ReflectiveOperationException {
    for (Getter getter : getters) {
      if (getter.appliesTo(wrapper)) {
        return unwrap(getter.invoke(wrapper), getters);
      }
    }
    return wrapper;
  }
}
