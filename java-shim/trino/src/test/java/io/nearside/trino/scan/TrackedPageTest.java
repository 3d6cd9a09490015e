package io.nearside.trino.scan;

import static io.trino.spi.type.BigintType.BIGINT;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.trino.adapter.SelectablePage;
import io.trino.spi.block.Block;
import io.trino.spi.block.LongArrayBlock;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class TrackedPageTest {
  private static final int ROW_COUNT = 10;

  /**
   * The rows that the source page loads. A row's value in each channel is its original position.
   */
  private long[] sourceRows = LongStream.range(0, ROW_COUNT).toArray();

  private final TrackedPage page =
      new TrackedPage(
          new LazyPage(
              ROW_COUNT,
              2,
              _ -> new LongArrayBlock(sourceRows.length, Optional.empty(), sourceRows),
              positions -> {
                sourceRows = Arrays.stream(positions).mapToLong(row -> sourceRows[row]).toArray();
                return true;
              }),
          () -> 0);

  @Test
  void sourceLoadsOnlyRowsThatPassEverySelection() {
    SelectablePage enginePage = (SelectablePage) page.toEnginePage(false);
    enginePage.selectPositions(new int[] {0, 1, 3, 5, 7, 9}, 1, 5);
    assertThat(readValues(enginePage.getBlock(0))).containsExactly(1, 3, 5, 7, 9);

    assertThat(enginePage.trySelectPositions(new int[] {0, 1, 2, 4}, 1, 3)).isTrue();

    assertThat(sourceRows).containsExactly(3, 5, 9);
    assertThat(enginePage.getPositionCount()).isEqualTo(3);
    assertThat(readValues(enginePage.getBlock(1))).containsExactly(3, 5, 9);
    enginePage.selectPositions(new int[] {0, 2}, 0, 2);
    assertThat(readValues(enginePage.getBlock(0))).containsExactly(3, 9);
    assertThat(readValues(enginePage.getBlock(1))).containsExactly(3, 9);
    assertThat(page.getRowCount()).isEqualTo(ROW_COUNT);
  }

  @Test
  void fillsReceiveAllRowsAfterSelection() {
    SelectablePage enginePage = (SelectablePage) page.toEnginePage(true);

    assertThat(enginePage.trySelectPositions(new int[] {2}, 0, 1)).isFalse();
    assertThat(enginePage.getPositionCount()).isEqualTo(ROW_COUNT);

    enginePage.selectPositions(new int[] {2}, 0, 1);
    assertThat(readValues(enginePage.getBlock(0))).containsExactly(2);
    assertThat(readValues(page.loadBlock(0))).hasSize(ROW_COUNT);
  }

  private static long[] readValues(Block block) {
    return IntStream.range(0, block.getPositionCount())
        .mapToLong(row -> BIGINT.getLong(block, row))
        .toArray();
  }
}
