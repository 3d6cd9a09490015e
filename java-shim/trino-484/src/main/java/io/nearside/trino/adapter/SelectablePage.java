package io.nearside.trino.adapter;

import io.trino.spi.connector.SourcePage;

/** A page that can avoid loading the rows that a filter has rejected. */
public interface SelectablePage extends SourcePage {
  /** Calls {@link #trySelectPositions} on any page. */
  static boolean trySelect(SourcePage page, int[] positions) {
    return page.trySelectPositions(positions, 0, positions.length);
  }

  @Override
  boolean trySelectPositions(int[] positions, int offset, int size);
}
