package io.nearside.bridge.scan;

import static java.util.Objects.requireNonNull;

import io.nearside.bridge.protocol.Protocol;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The next action of the engine for a split. */
public final class ScanStep {
  public enum Kind {
    DONE,
    /** Call {@link SplitScan#setRowGroups} for the range, if the footer can be read. */
    LIST_ROW_GROUPS,
    /** Call {@link SplitScan#skipRowGroupBatch} if reading the range would return no rows. */
    PROBE,
    /** Read the range. With speculation, prune by the request's filters only. */
    READ,
    /** Read the range, and skip the first {@link ScanStep#getServedRowCount} rows. */
    RESUME,
    /** Read the range, and pass each page to the column fill. With speculation, prune nothing. */
    FILL,
    /** Take pages from {@link SplitScan#advancePage}. */
    SERVE
  }

  /** The blocks that the step's fills may load without a request from the engine. */
  public enum Speculation {
    /** The reader prunes, and its memory is accounted, as if there were no fill. */
    NONE,
    FILTERED_COLUMNS,
    ALL_COLUMNS
  }

  private static final Map<Protocol.ScanStep.Kind, Kind> KINDS =
      EnumMappings.mapByName(Protocol.ScanStep.Kind.class, "KIND_", Kind.class);
  private static final Map<Protocol.ScanStep.Speculation, Speculation> SPECULATIONS =
      EnumMappings.mapByName(
          Protocol.ScanStep.Speculation.class, "SPECULATION_", Speculation.class);

  private final Protocol.ScanStep message;
  private final Kind kind;
  private final Speculation speculation;
  private final List<Fill> fills = new ArrayList<>();

  ScanStep(SplitScan scan, Protocol.ScanStep message) {
    this.message = message;
    kind = requireNonNull(KINDS.get(message.getKind()));
    speculation = requireNonNull(SPECULATIONS.get(message.getSpeculation()));
    for (Protocol.ScanStep.Fill fill : message.getFillsList()) {
      fills.add(new Fill(scan, fill));
    }
  }

  public Kind getKind() {
    return kind;
  }

  /** Returns the start of the step's range in the file. The range is part of the split. */
  public long getStart() {
    return message.getStart();
  }

  public long getLength() {
    return message.getEnd() - message.getStart();
  }

  public long getServedRowCount() {
    return message.getServedRowCount();
  }

  public Speculation getSpeculation() {
    return speculation;
  }

  /** With speculation, returns an upper bound on the heap that one block takes. */
  public long getMaxBlockBytes() {
    return message.getMaxBlockBytes();
  }

  /**
   * Returns the columns that {@link SplitScan#selectFragmentRows} reads. If there are none, the
   * fragment fill takes every row within the request's filters.
   */
  public List<Integer> getConjunctColumnIndexes() {
    return message.getConjunctColumnIndexesList();
  }

  /** Returns the fills that are in progress at the start of the step, at most one of each kind. */
  public List<Fill> getFills() {
    return fills;
  }
}
