package io.nearside.trino.split;

import static io.airlift.slice.SizeOf.estimatedSizeOf;
import static io.airlift.slice.SizeOf.instanceSize;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.trino.spi.HostAddress;
import io.trino.spi.SplitWeight;
import io.trino.spi.connector.ConnectorSplit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** Several small splits with the same preferred worker, which the engine schedules as one split. */
public record SplitBundle(@JsonProperty("splits") List<NearsideSplit> splits)
    implements ConnectorSplit {
  private static final int INSTANCE_SIZE = instanceSize(SplitBundle.class);

  /**
   * Groups the splits that have the same bundle id. Each bundle takes the position of its first
   * split.
   */
  static List<ConnectorSplit> bundleSplits(List<NearsideSplit> splits) {
    Map<Object, List<NearsideSplit>> bundles = new LinkedHashMap<>();
    for (NearsideSplit split : splits) {
      OptionalInt bundleId = split.getBundleId();
      bundles
          .computeIfAbsent(bundleId.isPresent() ? bundleId : split, _ -> new ArrayList<>())
          .add(split);
    }
    return bundles.values().stream()
        .<ConnectorSplit>map(
            bundle -> bundle.size() == 1 ? bundle.getFirst() : new SplitBundle(bundle))
        .toList();
  }

  /** Attaches {@code hint} to the first split only, so that it is serialized once. */
  SplitBundle withFilterHint(byte[] hint) {
    List<NearsideSplit> hintedSplits = new ArrayList<>(splits);
    hintedSplits.set(0, splits.getFirst().withFilterHint(hint));
    return new SplitBundle(hintedSplits);
  }

  /** Requests the addresses of every split, because only then does its ticket name the worker. */
  @Override
  public List<HostAddress> getAddresses() {
    return splits.stream().map(NearsideSplit::getAddresses).toList().getFirst();
  }

  @Override
  public SplitWeight getSplitWeight() {
    return SplitWeight.fromProportion(
        (double) SplitWeight.rawValueSum(splits, NearsideSplit::getSplitWeight)
            / SplitWeight.standard().getRawValue());
  }

  @Override
  public long getRetainedSizeInBytes() {
    return INSTANCE_SIZE + estimatedSizeOf(splits, NearsideSplit::getRetainedSizeInBytes);
  }
}
