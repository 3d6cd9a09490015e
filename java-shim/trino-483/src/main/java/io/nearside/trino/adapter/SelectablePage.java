package io.nearside.trino.adapter;

import io.trino.spi.connector.SourcePage;

/**
 * A page that can avoid loading the rows that a filter has rejected. The engine never asks for
 * this.
 */
public interface SelectablePage extends SourcePage {
  /** Calls {@link #trySelectPositions} on any page. */
  static boolean trySelect(SourcePage page, int[] positions) {
    return page instanceof SelectablePage selectablePage
        && selectablePage.trySelectPositions(positions, 0, positions.length);
  }

  /** Like {@link #selectPositions}, but returns false and changes nothing if it saves no work. */
  boolean trySelectPositions(int[] positions, int offset, int size);
}
