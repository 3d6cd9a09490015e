package io.nearside.trino.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the client against a mock coordinator on the loopback interface. */
@Timeout(120)
final class CoordinatorClientTest {
  private final List<Headers> requestHeaders = new CopyOnWriteArrayList<>();
  private final List<String> requestBodies = new CopyOnWriteArrayList<>();
  private HttpServer server;
  private URI serverUri;
  private CoordinatorClient client;

  @BeforeEach
  void setUp() throws Exception {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    server = HttpServer.create(new InetSocketAddress(loopback, 0), 0);
    server.start();
    serverUri =
        new URI(
            "http",
            null,
            loopback.getHostAddress(),
            server.getAddress().getPort(),
            null,
            null,
            null);
    client = new CoordinatorClient(serverUri, "loader", Optional.of("secret"));
  }

  @AfterEach
  void tearDown() {
    client.close();
    server.stop(0);
  }

  @Test
  void rowsOfAllResponsesAreReturned() throws Exception {
    addResponse(
        "/v1/statement",
        200,
        "{\"id\": \"q\", \"stats\": {}, \"nextUri\": \"%s/first\"}".formatted(serverUri));
    addResponse(
        "/first", 200, "{\"data\": [[1, null]], \"nextUri\": \"%s/last\"}".formatted(serverUri));
    addResponse("/last", 200, "{\"data\": [[5000000000, \"text\"]]}");

    assertThat(client.executeQuery("SELECT 1", "test"))
        .containsExactly(Arrays.asList(1, null), List.of(5_000_000_000L, "text"));

    assertThat(requestBodies).containsExactly("SELECT 1", "", "");
    assertThat(requestHeaders.getFirst().getFirst("X-Trino-Source")).isEqualTo("test");
    assertThat(requestHeaders)
        .allSatisfy(headers -> {
          assertThat(headers.getFirst("X-Trino-User")).isEqualTo("loader");
          assertThat(headers.getFirst("Authorization")).isEqualTo("Basic bG9hZGVyOnNlY3JldA==");
        });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "200 | {\"error\": {\"message\": \"first\\nsecond\", \"errorCode\": 1}} | \"first\\nsecond\"",
        "401 | Unauthorized | HTTP status 401",
        "200 | <html> | not a valid query result"
      })
  void failureIsReportedOnOneLine(int status, String body, String expectedMessage) {
    addResponse("/v1/statement", status, body);
    assertThatThrownBy(() -> client.executeQuery("SELECT 1", "test"))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(expectedMessage)
        .hasMessageNotContaining("\n");
  }

  private void addResponse(String path, int status, String body) {
    server.createContext(
        path,
        exchange -> {
          try (exchange) {
            requestHeaders.add(exchange.getRequestHeaders());
            requestBodies.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
          }
        });
  }
}
