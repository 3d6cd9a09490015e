package io.nearside.tests.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ListMultimap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

final class InterleaverTest {
  private final Interleaver interleaver = new Interleaver();

  @Test
  void rotatesVariantsAcrossCallsAndDiscardsWarmUpSamples() {
    List<String> variants = List.of("a", "b");
    AtomicInteger sequence = new AtomicInteger();

    ListMultimap<String, Integer> samples =
        interleaver.collectSamples(variants, 1, 2, _ -> sequence.getAndIncrement());
    assertThat(samples.get("a")).containsExactly(3, 4);
    assertThat(samples.get("b")).containsExactly(2, 5);

    assertThat(interleaver.measureMedians(variants, 0, 1, _ -> (double) sequence.getAndIncrement()))
        .containsExactly(Map.entry("a", 7.0), Map.entry("b", 6.0));
  }
}
