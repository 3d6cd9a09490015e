package io.nearside.hadoop;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.apache.hadoop.fs.Options.OpenFileOptions.FS_OPTION_OPENFILE_BUFFER_SIZE;
import static org.apache.hadoop.fs.Options.OpenFileOptions.FS_OPTION_OPENFILE_LENGTH;
import static org.apache.hadoop.util.functional.FutureIO.awaitFuture;

import io.nearside.bridge.file.Encryption;
import io.nearside.bridge.file.PathFile;
import io.nearside.hadoop.stream.StorageStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.apache.hadoop.fs.s3a.Constants;
import org.apache.hadoop.fs.s3a.S3AFileStatus;
import org.apache.hadoop.fs.s3a.S3AFileSystem;
import org.apache.hadoop.fs.s3a.S3ALocatedFileStatus;
import org.apache.hadoop.fs.s3a.impl.ChangeDetectionPolicy;
import org.apache.hadoop.fs.s3a.impl.InternalConstants;
import org.apache.hadoop.fs.store.audit.AuditSpan;

/**
 * The caching implementation for {@code fs.s3a.impl}. It is a subclass, because the S3A committers
 * accept only an {@link S3AFileSystem}.
 *
 * <p>An object's content is identified by its ETag, which S3A enforces on every read of a stream.
 */
public final class NearsideS3AFileSystem extends S3AFileSystem {
  private Optional<ClientCache> cache = Optional.empty();
  private String endpoint = "";
  private boolean hasBuiltInClient;

  @Override
  public void initialize(URI uri, Configuration configuration) throws IOException {
    Optional<ClientCache> configuredCache = ClientCache.forConfiguration(configuration);
    super.initialize(uri, configuration);
    // After initialization, getConf() includes the per-bucket overrides.
    endpoint = getConf().getTrimmed(Constants.ENDPOINT, "");
    hasBuiltInClient = usesBuiltInFactories();
    cache =
        enforcesEtag() && getEncryption() != Encryption.CLIENT_KEY
            ? configuredCache
            : Optional.empty();
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return cache.isPresent()
        ? awaitFuture(openFile(path).optLong(FS_OPTION_OPENFILE_BUFFER_SIZE, bufferSize).build())
        : super.open(path, bufferSize);
  }

  @Override
  public CompletableFuture<FSDataInputStream> openFileWithOptions(
      Path path, OpenFileParameters parameters) throws IOException {
    boolean supportsMandatoryKeys =
        InternalConstants.S3A_OPENFILE_KEYS.containsAll(parameters.getMandatoryKeys());
    Optional<FileStatus> statusWithEtag =
        cache.isPresent() && supportsMandatoryKeys
            ? findStatusWithEtag(path, parameters)
            : Optional.empty();
    if (!cache.isPresent() || !statusWithEtag.isPresent()) {
      return super.openFileWithOptions(path, parameters);
    }
    FileStatus status = statusWithEtag.get();
    String uri = getUri() + makeQualified(path).toUri().getPath();
    PathFile file =
        new PathFile(uri, status.getLen(), endpoint + " " + getEtag(status))
            .requireAccessCheck()
            .setKmsEncrypted(getEncryption() == Encryption.KMS_KEY);
    if (!hasBuiltInClient) {
      file.setMemoryOnly();
    }
    // The stream is opened on the first miss, because some S3A streams prefetch data on open.
    StorageStream storage =
        new StorageStream(
            () -> awaitFuture(super.openFileWithOptions(path, parameters.withStatus(status))));
    return completedFuture(
        new FSDataInputStream(
            ClientInputStream.open(
                cache.get(), file, storage, () -> readFirstByte(path, getEtag(status)))));
  }

  /**
   * Returns the object's status. Returns empty if the object does not exist or has no ETag, or if
   * {@code parameters} specify a different length.
   */
  private Optional<FileStatus> findStatusWithEtag(Path path, OpenFileParameters parameters)
      throws IOException {
    FileStatus providedStatus = parameters.getStatus();
    try {
      FileStatus status = getEtag(providedStatus).isEmpty() ? getFileStatus(path) : providedStatus;
      long expectedLength =
          providedStatus != null
              ? providedStatus.getLen()
              : parameters.getOptions().getLong(FS_OPTION_OPENFILE_LENGTH, status.getLen());
      return status.isFile() && !getEtag(status).isEmpty() && expectedLength == status.getLen()
          ? Optional.of(status)
          : Optional.empty();
    } catch (FileNotFoundException e) {
      return Optional.empty();
    }
  }

  /** Uses the S3 client directly, because a stream may fetch the whole object. */
  @SuppressWarnings("try") // The span is needed only for its scope.
  private void readFirstByte(Path path, String etag) throws IOException {
    String key = pathToKey(makeQualified(path));
    try (AuditSpan span = createSpan("nearside_access_proof", key, null)) {
      getS3Client()
          .getObjectAsBytes(
              getRequestFactory()
                  .newGetObjectRequestBuilder(key)
                  .range("bytes=0-0")
                  .ifMatch(etag)
                  .build());
    }
  }

  private boolean enforcesEtag() {
    ChangeDetectionPolicy policy = ChangeDetectionPolicy.getPolicy(getConf());
    return policy.getSource() == ChangeDetectionPolicy.Source.ETag
        && (policy.getMode() == ChangeDetectionPolicy.Mode.Server
            || policy.getMode() == ChangeDetectionPolicy.Mode.Client);
  }

  /** A client or a stream from a custom factory may decrypt the data that it reads. */
  private boolean usesBuiltInFactories() {
    String defaultFactory = Constants.DEFAULT_S3_CLIENT_FACTORY_IMPL.getName();
    return getConf()
            .getTrimmed(Constants.S3_CLIENT_FACTORY_IMPL, defaultFactory)
            .equals(defaultFactory)
        && !getConf().getTrimmed("fs.s3a.input.stream.type", "").equalsIgnoreCase("custom");
  }

  private Encryption getEncryption() {
    return Encryption.fromS3aAlgorithm(getS3EncryptionAlgorithm().getMethod());
  }

  /**
   * Returns an empty string unless S3A would take an ETag from {@code status}, which may be null.
   */
  private static String getEtag(FileStatus status) {
    boolean isS3aStatus = status instanceof S3AFileStatus || status instanceof S3ALocatedFileStatus;
    return isS3aStatus ? Optional.ofNullable(((EtagSource) status).getEtag()).orElse("") : "";
  }
}
