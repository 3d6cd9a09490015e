package io.nearside.trino.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.airlift.json.JsonCodec;
import io.nearside.trino.split.NearsideSplit;
import io.nearside.trino.split.SplitBundle;
import io.trino.spi.HostAddress;
import io.trino.spi.connector.ConnectorSplit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The JSON property names are the protocol between the coordinator and the workers. */
final class SplitJsonTest {
  private static final HostAddress ADDRESS = HostAddress.fromParts("worker", 8080);

  /** Stands in for a split of the delegate connector. */
  public record DelegateSplit(@JsonProperty("path") String path) implements ConnectorSplit {}

  static List<Arguments> listValues() {
    return List.of(
        Arguments.of(
            new NodeSplit("cache_nodes", ADDRESS, 0.5), Set.of("table", "address", "ringShare")),
        Arguments.of(new PreloadSplitSource.ResultSplit(ADDRESS, 2), Set.of("address", "splits")),
        Arguments.of(new PreloadSplitSource.SkippedSplits(2, 3), Set.of("splits", "bytes")),
        Arguments.of(
            new ReportFunction.Handle("cache_advice", List.of(1L), Map.of("SCORER", "heat")),
            Set.of("name", "visible", "options")));
  }

  @ParameterizedTest
  @MethodSource("listValues")
  void valueRoundTripsWithStablePropertyNames(Object value, Set<String> expectedNames) {
    String json = toJson(value.getClass(), value);
    assertThat(getPropertyNames(json)).isEqualTo(expectedNames);
    assertThat(JsonCodec.jsonCodec(value.getClass()).fromJson(json)).isEqualTo(value);
  }

  @Test
  void tableSplitHasStablePropertyNames() {
    NearsideSplit split =
        new NearsideSplit(new DelegateSplit("file"), new byte[1], "uuid", 1, new byte[1]);
    assertThat(getPropertyNames(toJson(NearsideSplit.class, split)))
        .containsExactlyInAnyOrder("delegate", "stamp", "tableIdentity", "ticket", "filterHint");
    assertThat(getPropertyNames(toJson(SplitBundle.class, new SplitBundle(List.of(split)))))
        .containsExactly("splits");
    assertThat(
            getPropertyNames(
                toJson(
                    PreloadSplitSource.LoadSplit.class,
                    new PreloadSplitSource.LoadSplit(ADDRESS, split))))
        .containsExactlyInAnyOrder("address", "split");
  }

  private static <T> String toJson(Class<T> type, Object value) {
    return JsonCodec.jsonCodec(type).toJson(type.cast(value));
  }

  private static Set<String> getPropertyNames(String json) {
    return JsonCodec.mapJsonCodec(String.class, Object.class).fromJson(json).keySet();
  }
}
