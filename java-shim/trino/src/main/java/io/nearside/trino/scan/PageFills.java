package io.nearside.trino.scan;

import static io.nearside.bridge.scan.Fill.Kind.COLUMNS;
import static io.nearside.bridge.scan.Fill.Kind.FRAGMENT;
import static java.lang.Math.ceilDiv;
import static java.lang.Math.max;
import static java.lang.Math.min;

import io.airlift.log.Logger;
import io.nearside.bridge.scan.Fill;
import io.nearside.bridge.scan.ScanStep;
import io.nearside.bridge.scan.SplitScan;
import io.nearside.trino.scan.codec.DomainFilters;
import io.trino.spi.block.Block;
import io.trino.spi.block.DictionaryBlock;
import io.trino.spi.predicate.Domain;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Copies the blocks of pages into the active fills of a scan. It does not modify the pages. */
final class PageFills {
  private static final Logger log = Logger.get(PageFills.class);

  /** A page is appended in slices of about this size, which bounds the native buffers. */
  private static final long SLICE_BYTES = 1 << 20;

  private final SplitScan scan;
  private final ScanColumns columns;
  private final Map<Integer, Domain> staticDomains;
  private final Map<Fill.Kind, Fill> activeFills = new EnumMap<>(Fill.Kind.class);
  private final Map<Integer, Consumer<Block>> writersByChannel = new HashMap<>();

  /** See {@link ScanStep#getConjunctColumnIndexes}. */
  private List<Integer> conjunctChannels = List.of();

  /** Loads blocks of one page. */
  interface BlockLoader {
    /**
     * Returns the blocks in the order of {@code channels}, or empty if any of them must not be
     * loaded.
     */
    Optional<List<Block>> loadBlocks(Collection<Integer> channels);
  }

  PageFills(SplitScan scan, ScanColumns columns, Map<Integer, Domain> staticDomains) {
    this.scan = scan;
    this.columns = columns;
    this.staticDomains = staticDomains;
  }

  /** Activates the fills of {@code step}. */
  void beginStep(ScanStep step) {
    // The native scan retains the writers' input across steps only while a fragment fill continues.
    if (!isActive(FRAGMENT)) {
      writersByChannel.clear();
    }
    conjunctChannels = step.getConjunctColumnIndexes();
    activeFills.clear();
    step.getFills().forEach(fill -> activeFills.put(fill.getKind(), fill));
  }

  boolean isAnyActive() {
    return !activeFills.isEmpty();
  }

  boolean isActive(Fill.Kind kind) {
    return activeFills.containsKey(kind);
  }

  /**
   * Appends a page before the engine receives it. An exception propagates to the caller.
   *
   * @return false if the page is known to have no row within the static domains
   */
  boolean appendSpeculativePage(TrackedPage page, SpeculativeReader reader) {
    if (activeFills.isEmpty() || page.getRowCount() == 0) {
      return true;
    }
    BlockLoader loader = reader.createLoader(page);
    Optional<int[]> selectedRows =
        staticDomains.isEmpty() ? Optional.empty() : selectRows(page.getRowCount(), loader);
    appendToColumns(page.getRowCount(), loader);
    appendToFragment(selectedRows, loader);
    return selectedRows.map(rows -> rows.length > 0).orElse(true);
  }

  /**
   * Appends a page after the engine has finished with it. An exception aborts the fills.
   *
   * @param mayLoadAnyBlock if false, only the blocks that the engine has requested are used
   */
  void appendConsumedPage(TrackedPage page, boolean mayLoadAnyBlock) {
    if (activeFills.isEmpty() || page.getRowCount() == 0) {
      return;
    }
    BlockLoader loader =
        channels ->
            mayLoadAnyBlock || channels.stream().allMatch(page::isRequested)
                ? Optional.of(channels.stream().map(page::loadBlock).toList())
                : Optional.empty();
    try {
      appendToColumns(page.getRowCount(), loader);
      if (isActive(FRAGMENT)) {
        appendToFragment(selectRows(page.getRowCount(), loader), loader);
      }
    } catch (RuntimeException e) {
      log.debug(e, "Cannot append a page of %s rows; aborting the fills", page.getRowCount());
      abortAllFills(Fill.AbortReason.FAILED);
    }
  }

  void abortFill(Fill.Kind kind, Fill.AbortReason reason) {
    Optional.ofNullable(activeFills.remove(kind)).ifPresent(fill -> fill.abort(reason));
  }

  void abortAllFills(Fill.AbortReason reason) {
    Arrays.stream(Fill.Kind.values()).forEach(kind -> abortFill(kind, reason));
  }

  /**
   * Estimates the size of {@code block}. A dictionary entry counts once, and a region does not
   * count the rest of its underlying block.
   */
  static long estimateBytes(Block block) {
    return min(block.getSizeInBytes(), block.getRetainedSizeInBytes());
  }

  /**
   * Returns the rows that may lie within the static domains, or empty if {@code loader} refuses.
   */
  private Optional<int[]> selectRows(int rowCount, BlockLoader loader) {
    return loader
        .loadBlocks(staticDomains.keySet())
        .map(blocks -> {
          writeBlocks(staticDomains.keySet(), blocks);
          return scan.selectRows(rowCount);
        });
  }

  private void appendToColumns(int rowCount, BlockLoader loader) {
    Fill fill = activeFills.get(COLUMNS);
    if (fill != null) {
      loader
          .loadBlocks(fill.getColumnIndexes())
          .ifPresentOrElse(
              blocks -> appendBlocks(COLUMNS, fill, blocks, rowCount),
              () -> abortFill(COLUMNS, Fill.AbortReason.BLOCK_NOT_LOADED));
    }
  }

  /** {@code selectedRows} is a result of {@link #selectRows}. */
  private void appendToFragment(Optional<int[]> selectedRows, BlockLoader loader) {
    Fill fill = activeFills.get(FRAGMENT);
    if (fill == null) {
      return;
    }
    Optional<int[]> matchingRows =
        selectedRows
            .map(rows -> removeFalsePositives(rows, loader))
            .flatMap(rows -> applyConjuncts(rows, loader));
    if (matchingRows.isPresent() && matchingRows.get().length == 0) {
      return;
    }
    Optional<List<Block>> blocks =
        matchingRows.flatMap(_ -> loader.loadBlocks(fill.getColumnIndexes()));
    if (blocks.isEmpty()) {
      abortFill(FRAGMENT, Fill.AbortReason.BLOCK_NOT_LOADED);
      return;
    }
    int[] rows = matchingRows.orElseThrow();
    appendBlocks(
        FRAGMENT,
        fill,
        blocks.get().stream().map(block -> extractRows(block, rows)).toList(),
        rows.length);
  }

  /**
   * Removes the rows that an inexact native filter passed although they lie outside its domain. A
   * fragment must hold exactly the rows within the domains, because {@link FallbackReader} finds
   * its position in the file by counting those rows.
   */
  private int[] removeFalsePositives(int[] selectedRows, BlockLoader loader) {
    int[] rows = selectedRows;
    for (Map.Entry<Integer, Domain> entry : staticDomains.entrySet()) {
      if (rows.length > 0 && !DomainFilters.isExact(entry.getValue())) {
        Block block = loader.loadBlocks(List.of(entry.getKey())).orElseThrow().getFirst();
        rows =
            Arrays.stream(rows)
                .filter(row -> ScanColumns.isInDomain(entry.getValue(), block, row))
                .toArray();
      }
    }
    return rows;
  }

  /**
   * Returns the subset of {@code rows} that may pass the conjuncts, or empty if {@code loader}
   * refuses.
   */
  private Optional<int[]> applyConjuncts(int[] rows, BlockLoader loader) {
    if (conjunctChannels.isEmpty() || rows.length == 0) {
      return Optional.of(rows);
    }
    return loader
        .loadBlocks(conjunctChannels)
        .map(blocks -> {
          writeBlocks(
              conjunctChannels, blocks.stream().map(block -> extractRows(block, rows)).toList());
          return Arrays.stream(scan.selectFragmentRows(rows.length))
              .map(index -> rows[index])
              .toArray();
        });
  }

  /** The result is a dictionary block only if {@code block} is one. */
  private static Block extractRows(Block block, int[] rows) {
    if (rows.length == block.getPositionCount()) {
      return block;
    }
    return block instanceof DictionaryBlock
        ? block.getPositions(rows, 0, rows.length)
        : block.copyPositions(rows, 0, rows.length);
  }

  private void appendBlocks(Fill.Kind kind, Fill fill, List<Block> blocks, int rowCount) {
    long pageBytes = blocks.stream().mapToLong(PageFills::estimateBytes).sum();
    int rowsPerSlice = (int) ceilDiv((long) rowCount, max(1, pageBytes / SLICE_BYTES));
    for (int start = 0; start < rowCount; start += rowsPerSlice) {
      int offset = start;
      int length = min(rowsPerSlice, rowCount - start);
      writeBlocks(
          fill.getColumnIndexes(),
          length == rowCount
              ? blocks
              : blocks.stream().map(block -> block.getRegion(offset, length)).toList());
      if (!fill.appendRows(length)) {
        activeFills.remove(kind);
        return;
      }
    }
  }

  private void writeBlocks(Collection<Integer> channels, List<Block> blocks) {
    int blockIndex = 0;
    for (int channel : channels) {
      writersByChannel
          .computeIfAbsent(
              channel, _ -> columns.getCodec(channel).createWriter(scan.getColumnInput(channel)))
          .accept(blocks.get(blockIndex++));
    }
  }
}
