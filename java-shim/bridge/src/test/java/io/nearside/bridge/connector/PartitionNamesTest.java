package io.nearside.bridge.connector;

import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class PartitionNamesTest {
  private static final List<List<String>> SPECS = asList(asList("month"), asList("day", "hour"));

  @Test
  void percentEscapesAreDecodedAndOtherCharactersArePreserved() {
    assertThat(PartitionNames.parseValues(" City=S%C3%A3o+Paulo/at=5%3A00/off=5%/ "))
        .containsExactly(entry("city", "São+Paulo"), entry("at", "5:00"), entry("off", "5%"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"month=1", "day=1/hour=2", "hour=2/day=1"})
  void columnsOfAnySpecAreAcceptedInAnyOrder(String partitionName) {
    assertThatCode(() -> checkColumns(partitionName, SPECS)).doesNotThrowAnyException();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "day=1", "day=1/hour=2/month=3"})
  void missingOrExtraColumnIsRejectedWithTheCurrentSpec(String partitionName) {
    assertThatThrownBy(() -> checkColumns(partitionName, SPECS))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("must give a value for each of [day, hour]");
  }

  @Test
  void unpartitionedTableAcceptsNoPartitionName() {
    assertThatThrownBy(() -> checkColumns("", singletonList(emptyList())))
        .hasMessage("Table sales.orders has no partitions");
  }

  private static void checkColumns(String partitionName, List<List<String>> specs) {
    PartitionNames.checkColumns("sales.orders", PartitionNames.parseValues(partitionName), specs);
  }
}
