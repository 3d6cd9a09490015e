package io.nearside.tests.bench;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.math.Quantiles;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures several variants in alternation, so that drift in the machine's speed affects all of
 * them equally.
 *
 * <p>Each round samples every variant once, and starts one variant later than the previous round
 * did. The rotation continues from one call to the next.
 */
public final class Interleaver {
  private int completedRoundCount;

  /** Takes one sample of a variant. */
  public interface Sampler<V, S, E extends Exception> {
    S takeSample(V variant) throws E;
  }

  /**
   * Returns {@code roundCount} samples of each variant, after discarding {@code warmUpRoundCount}
   * rounds.
   */
  public <V, S, E extends Exception> ListMultimap<V, S> collectSamples(
      List<V> variants, int warmUpRoundCount, int roundCount, Sampler<V, S, E> sampler) throws E {
    ListMultimap<V, S> samples = ArrayListMultimap.create();
    for (int round = 0; round < warmUpRoundCount + roundCount; round++) {
      for (int offset = 0; offset < variants.size(); offset++) {
        V variant = variants.get((completedRoundCount + offset) % variants.size());
        S sample = sampler.takeSample(variant);
        if (round >= warmUpRoundCount) {
          samples.put(variant, sample);
        }
      }
      completedRoundCount++;
    }
    return samples;
  }

  /**
   * Like {@link #collectSamples}, but returns the median of each variant, in the order of {@code
   * variants}.
   */
  public <V, E extends Exception> Map<V, Double> measureMedians(
      List<V> variants, int warmUpRoundCount, int roundCount, Sampler<V, Double, E> sampler)
      throws E {
    ListMultimap<V, Double> samples =
        collectSamples(variants, warmUpRoundCount, roundCount, sampler);
    Map<V, Double> medians = new LinkedHashMap<>();
    variants.forEach(
        variant -> medians.put(variant, Quantiles.median().compute(samples.get(variant))));
    return medians;
  }
}
