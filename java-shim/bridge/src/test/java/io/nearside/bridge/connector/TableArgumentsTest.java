package io.nearside.bridge.connector;

import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class TableArgumentsTest {
  @Test
  void namesAreLowercasedButPartitionValuesAreNot() {
    TableArguments arguments = new TableArguments("Sales", "ORDERS", "Day=A");

    assertThat(arguments.getSchemaName()).isEqualTo("sales");
    assertThat(arguments.getTableName()).isEqualTo("orders");
    assertThat(arguments.getPartitionValues()).contains(singletonMap("day", "A"));
  }

  @Test
  void nullPartitionNameSelectsTheWholeTable() {
    assertThat(new TableArguments("sales", "orders", null).getPartitionValues()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    ", orders, , must be given",
    "sales, '', , must be given",
    "sales, orders, 1, must be like",
    "sales, orders, day=1/DAY=2, must be like"
  })
  void invalidArgumentIsRejected(
      String schemaName, String tableName, String partitionName, String expectedMessage) {
    assertThatThrownBy(() -> new TableArguments(schemaName, tableName, partitionName))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(expectedMessage);
  }
}
