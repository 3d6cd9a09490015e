package io.nearside.presto.filesystem;

import static com.facebook.presto.hive.s3.S3ConfigurationUpdater.S3_ENDPOINT;
import static com.google.common.base.Throwables.propagateIfPossible;
import static io.nearside.presto.filesystem.EncryptionDetector.detectEncryption;

import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.file.HadoopStreams;
import io.nearside.bridge.file.RemoteFile;
import io.nearside.bridge.file.WriterCheck;
import io.nearside.bridge.internals.HadoopInternals;
import io.nearside.bridge.split.WorkerSplit;
import io.nearside.hadoop.stream.CachedInputStream;
import io.nearside.hadoop.stream.StorageStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.security.PrivilegedExceptionAction;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * A split's file in storage, accessed as the Hadoop user that was current when this object was
 * created. The calls can come after the engine's {@code doAs} has returned, or on a pooled thread
 * that inherited the user of another query.
 */
public final class StorageFile implements RemoteFile {
  private final FileSystem fileSystem;
  private final Configuration catalogConfiguration;
  private final String catalogEndpoint;
  private final Path path;
  private final Callable<FSDataInputStream> opener;
  private final UserGroupInformation user;

  /** Describes a file that belongs to no catalog, so only the file system's settings apply. */
  public StorageFile(FileSystem fileSystem, Path path, Callable<FSDataInputStream> opener)
      throws IOException {
    this(fileSystem, fileSystem.getConf(), "", path, opener);
  }

  /**
   * Describes a file of a catalog.
   *
   * @param catalogConfiguration can differ from the configuration of {@code fileSystem}, because
   *     Presto shares a file system among catalogs and configures it from the first
   * @param catalogEndpoint the value of {@code hive.s3.endpoint}, or an empty string
   * @param opener opens the file, bypassing the cache
   */
  StorageFile(
      FileSystem fileSystem,
      Configuration catalogConfiguration,
      String catalogEndpoint,
      Path path,
      Callable<FSDataInputStream> opener)
      throws IOException {
    this.fileSystem = fileSystem;
    this.catalogConfiguration = catalogConfiguration;
    this.catalogEndpoint = catalogEndpoint;
    this.path = path;
    this.opener = opener;
    user = UserGroupInformation.getCurrentUser();
  }

  /**
   * Opens a stream that reads through the cache. The file is opened in storage on the first miss,
   * or immediately if the cache cannot serve it.
   *
   * @param readsToEof whether the reader continues past the length in {@code version}
   */
  public CachedInputStream openCachedStream(
      WorkerSplit split, FileVersion version, boolean readsToEof) throws IOException {
    CachedFile cachedFile = split.openFile(getCacheUri(), version, this);
    StorageStream storage = new StorageStream(() -> openAndApplyRestrictions(cachedFile));
    try {
      if (!cachedFile.canDeferOpen(readsToEof)) {
        storage.getOrOpen();
      }
    } catch (IOException | RuntimeException e) {
      cachedFile.close();
      throw e;
    }
    return new CachedInputStream(cachedFile, storage);
  }

  @Override
  public FileVersion fetchVersion() throws IOException {
    FileStatus status = callAsUser(() -> fileSystem.getFileStatus(path));
    return new FileVersion(status.getLen(), status.getModificationTime());
  }

  @Override
  public void checkAccess() throws IOException {
    try (FSDataInputStream stream = openUncached()) {
      stream.readFully(0, new byte[1]);
    }
  }

  @Override
  public boolean isUnderConstruction(long listedLength) throws IOException {
    return WriterCheck.isUnderConstruction(
        getScheme(),
        listedLength,
        () -> callAsUser(() -> HadoopInternals.isOpenForWrite(fileSystem, path)),
        this::openUncached,
        FSDataInputStream::seek);
  }

  /**
   * Returns the URI for the cache key. It includes the S3 endpoint if that differs from the
   * catalog's, which happens when a Hadoop resource file or another catalog has set it.
   */
  private String getCacheUri() {
    String endpoint = getScheme().startsWith("s3") ? fileSystem.getConf().get(S3_ENDPOINT, "") : "";
    return endpoint.isEmpty() || endpoint.equals(catalogEndpoint)
        ? path.toString()
        : path + " at " + endpoint;
  }

  private String getScheme() {
    return String.valueOf(path.toUri().getScheme());
  }

  private FSDataInputStream openAndApplyRestrictions(CachedFile cachedFile) throws IOException {
    FSDataInputStream stream = openUncached();
    HadoopStreams.applyRestrictions(cachedFile, stream);
    detectEncryption(path.toUri(), catalogConfiguration).applyRestrictions(cachedFile);
    detectEncryption(path.toUri(), fileSystem.getConf()).applyRestrictions(cachedFile);
    return stream;
  }

  private FSDataInputStream openUncached() throws IOException {
    return callAsUser(this::callOpener);
  }

  private <T> T callAsUser(PrivilegedExceptionAction<T> action) throws IOException {
    try {
      return user.doAs(action);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("Interrupted while accessing " + path);
    }
  }

  private FSDataInputStream callOpener() throws IOException {
    try {
      return opener.call();
    } catch (Exception e) {
      propagateIfPossible(e, IOException.class);
      throw new IOException("Cannot open " + path, e);
    }
  }
}
