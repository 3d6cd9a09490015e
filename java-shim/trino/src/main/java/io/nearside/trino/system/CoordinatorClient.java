package io.nearside.trino.system;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.airlift.json.JsonCodec;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A minimal client of Trino's statement protocol, for the coordinator at {@code
 * nearside.preload-url}.
 *
 * <p>Trino's client library is not used, because neither it nor its dependencies (OkHttp, Okio and
 * the Kotlin runtime) are in a plugin directory, and bundling them would add over 3MB.
 */
public final class CoordinatorClient implements AutoCloseable {
  private static final JsonCodec<QueryResults> RESULTS_CODEC =
      JsonCodec.jsonCodec(QueryResults.class);
  private static final JsonCodec<String> STRING_CODEC = JsonCodec.jsonCodec(String.class);
  private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(1);

  private final URI coordinatorUri;
  private final String user;
  private final Optional<String> authorizationHeader;
  private final HttpClient httpClient =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /**
   * The fields of a response that this client uses. {@code nextUri} is null in the last response.
   */
  public record QueryResults(
      @JsonProperty("nextUri") @Nullable URI nextUri,
      @JsonProperty("data") @Nullable List<List<@Nullable Object>> data,
      @JsonProperty("error") @Nullable QueryError error) {}

  public record QueryError(@JsonProperty("message") @Nullable String message) {}

  public CoordinatorClient(URI coordinatorUri, String user, Optional<String> password) {
    this.coordinatorUri = coordinatorUri;
    this.user = user;
    authorizationHeader =
        password.map(secret ->
            "Basic " + Base64.getEncoder().encodeToString((user + ":" + secret).getBytes(UTF_8)));
  }

  /**
   * Runs {@code sql} to completion and returns its rows.
   *
   * @param source the query's source, which resource groups can select on
   * @throws IOException if a request or the query fails
   */
  @CanIgnoreReturnValue
  List<List<@Nullable Object>> executeQuery(String sql, String source)
      throws IOException, InterruptedException {
    List<List<@Nullable Object>> rows = new ArrayList<>();
    HttpRequest.Builder request =
        createRequest(coordinatorUri.resolve("/v1/statement"))
            .header("X-Trino-Source", source)
            .POST(HttpRequest.BodyPublishers.ofString(sql));
    while (true) {
      QueryResults results = sendRequest(request.build());
      if (results.error() != null) {
        // The message can contain names from the metastore. Escape it, so that it cannot forge log
        // lines.
        throw new IOException(
            "Query failed: " + STRING_CODEC.toJson(String.valueOf(results.error().message())));
      }
      if (results.data() != null) {
        rows.addAll(results.data());
      }
      if (results.nextUri() == null) {
        return rows;
      }
      request = createRequest(results.nextUri());
    }
  }

  /** Aborts any request that is in progress. */
  @Override
  public void close() {
    httpClient.shutdownNow();
  }

  private HttpRequest.Builder createRequest(URI uri) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(uri).timeout(REQUEST_TIMEOUT).header("X-Trino-User", user);
    authorizationHeader.ifPresent(value -> request.header("Authorization", value));
    return request;
  }

  private QueryResults sendRequest(HttpRequest request) throws IOException, InterruptedException {
    HttpResponse<String> response = httpClient.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != HttpURLConnection.HTTP_OK) {
      throw new IOException("The coordinator returned HTTP status " + response.statusCode());
    }
    try {
      return RESULTS_CODEC.fromJson(response.body());
    } catch (IllegalArgumentException e) {
      throw new IOException("The coordinator's response is not a valid query result", e);
    }
  }
}
