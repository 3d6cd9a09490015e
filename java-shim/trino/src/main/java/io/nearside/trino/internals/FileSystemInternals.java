package io.nearside.trino.internals;

import com.azure.storage.blob.BlobClient;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.nearside.bridge.file.Encryption;
import io.nearside.trino.internals.InternalMember.InternalField;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.s3.S3FileSystemConfig.S3SseType;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ServiceClientConfiguration;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;

/**
 * Reads the encryption settings and the endpoint of an open file, which Trino's file system API
 * hides.
 */
public final class FileSystemInternals {
  private static final String PACKAGE = "io.trino.filesystem.";

  /** The fields in which Trino's decorators hold the decorated file, input or stream. */
  private static final List<InternalField<Object>> DELEGATE_FIELDS =
      Stream.of(
              "cache.CacheInputFile",
              "tracing.TracingInput",
              "tracing.TracingInputFile",
              "tracking.TrackingInput",
              "tracking.TrackingInputFile",
              "tracking.TrackingInputStream")
          .map(className -> createField(className, "delegate"))
          .toList();

  private static final Map<String, InternalField<Object>> WRAPPER_FIELDS =
      indexByClassName(Iterables.concat(DELEGATE_FIELDS, HdfsInternals.STREAM_FIELDS));

  // Each of these maps has the field of an input class and of a stream class. A subclass does not
  // match, because it might decrypt the data.
  private static final Map<String, InternalField<GetObjectRequest>> S3_REQUEST_FIELDS =
      createReaderFields("s3.S3", "request", GetObjectRequest.class);
  private static final Map<String, InternalField<S3Client>> S3_CLIENT_FIELDS =
      createReaderFields("s3.S3", "client", S3Client.class);
  private static final Map<String, InternalField<Object>> GCS_KEY_FIELDS =
      createReaderFields("gcs.Gcs", "key", Object.class);

  private static final Set<String> AZURE_READERS =
      Set.of(PACKAGE + "azure.AzureInput", PACKAGE + "azure.AzureInputStream");
  private static final Set<String> LOCAL_READERS =
      Set.of(PACKAGE + "local.LocalInput", PACKAGE + "local.LocalInputStream");

  private static final InternalField<Object> S3_CONTEXT = createField("s3.S3InputFile", "context");
  private static final InternalField<Object> S3_SSE_CONTEXT =
      createField("s3.S3Context", "s3SseContext");
  private static final InternalField<S3SseType> S3_SSE_TYPE =
      new InternalField<>(PACKAGE + "s3.S3Context$S3SseContext", "sseType", S3SseType.class);
  private static final InternalField<Object> AZURE_BLOB_CLIENT =
      createField("azure.AzureInputFile", "blobClient");

  static final List<InternalMember> REQUIRED_MEMBERS = List.copyOf(DELEGATE_FIELDS);

  /** The members of storage modules, which a plugin directory may lack. */
  static final List<InternalMember> OPTIONAL_MEMBERS =
      ImmutableList.<InternalMember>builder()
          .addAll(S3_REQUEST_FIELDS.values())
          .addAll(S3_CLIENT_FIELDS.values())
          .addAll(GCS_KEY_FIELDS.values())
          .add(S3_CONTEXT, S3_SSE_CONTEXT, S3_SSE_TYPE, AZURE_BLOB_CLIENT)
          .build();

  private FileSystemInternals() {}

  /** Returns the file, input or stream beneath all of Trino's wrappers around {@code object}. */
  public static Object unwrap(Object object) throws ReflectiveOperationException {
    InternalField<Object> field = WRAPPER_FIELDS.get(object.getClass().getName());
    return field == null ? object : unwrap(field.readValue(object));
  }

  /**
   * Detects how the data of {@code file} is encrypted, without a request to storage. Returns empty
   * if {@code reader} is a Hadoop stream or has an unknown class.
   *
   * @param reader the result of {@link #unwrap} for an input or a stream of {@code file}
   */
  public static Optional<Encryption> detectEncryption(TrinoInputFile file, Object reader)
      throws ReflectiveOperationException {
    String className = reader.getClass().getName();
    InternalField<GetObjectRequest> s3Request = S3_REQUEST_FIELDS.get(className);
    if (s3Request != null) {
      if (s3Request.readValue(reader).sseCustomerKey() != null) {
        return Optional.of(Encryption.CLIENT_KEY);
      }
      return Optional.of(isKmsConfigured(file) ? Encryption.KMS_KEY : Encryption.NONE);
    }
    InternalField<Object> gcsKey = GCS_KEY_FIELDS.get(className);
    if (gcsKey != null) {
      boolean hasKey = !gcsKey.readValue(reader).equals(Optional.empty());
      return Optional.of(hasKey ? Encryption.CLIENT_KEY : Encryption.NONE);
    }
    if (AZURE_READERS.contains(className)) {
      BlobClient client = (BlobClient) AZURE_BLOB_CLIENT.readValue(unwrap(file));
      boolean hasKey = client.getCustomerProvidedKey() != null;
      return Optional.of(hasKey ? Encryption.CLIENT_KEY : Encryption.NONE);
    }
    return LOCAL_READERS.contains(className) ? Optional.of(Encryption.NONE) : Optional.empty();
  }

  /**
   * Returns the endpoint of {@code input}, or its region if no endpoint is set. Returns an empty
   * string unless Trino's native S3 file system opened {@code input}.
   */
  public static String getS3Endpoint(TrinoInput input) throws IOException {
    try {
      Object reader = unwrap(input);
      InternalField<S3Client> clientField = S3_CLIENT_FIELDS.get(reader.getClass().getName());
      if (clientField == null) {
        return "";
      }
      S3ServiceClientConfiguration configuration =
          clientField.readValue(reader).serviceClientConfiguration();
      return configuration
          .endpointOverride()
          .map(URI::toString)
          .orElseGet(() -> configuration.region().id());
    } catch (ReflectiveOperationException e) {
      throw new IOException("Cannot determine the S3 endpoint of " + input, e);
    }
  }

  /**
   * A read request does not name a KMS key, so this checks the setting for writes, which comes from
   * the catalog or from the user's security mapping.
   */
  private static boolean isKmsConfigured(TrinoInputFile s3File)
      throws ReflectiveOperationException {
    Object sseContext = S3_SSE_CONTEXT.readValue(S3_CONTEXT.readValue(unwrap(s3File)));
    return S3_SSE_TYPE.readValue(sseContext) == S3SseType.KMS;
  }

  private static InternalField<Object> createField(String relativeClassName, String name) {
    return new InternalField<>(PACKAGE + relativeClassName, name, Object.class);
  }

  private static <T> Map<String, InternalField<T>> createReaderFields(
      String classNamePrefix, String name, Class<T> type) {
    return indexByClassName(
        List.of(
            new InternalField<>(PACKAGE + classNamePrefix + "Input", name, type),
            new InternalField<>(PACKAGE + classNamePrefix + "InputStream", name, type)));
  }

  private static <T> Map<String, InternalField<T>> indexByClassName(
      Iterable<InternalField<T>> fields) {
    return Maps.uniqueIndex(fields, InternalField::className);
  }
}
