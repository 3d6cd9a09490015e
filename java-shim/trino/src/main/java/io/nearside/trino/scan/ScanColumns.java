package io.nearside.trino.scan;

import static io.trino.spi.type.TypeUtils.readNativeValue;

import com.google.common.collect.Maps;
import io.nearside.bridge.scan.ColumnFilter;
import io.nearside.bridge.scan.ScanRequest;
import io.nearside.trino.scan.codec.BlockCodec;
import io.nearside.trino.scan.codec.ColumnLayout;
import io.nearside.trino.scan.codec.DomainFilters;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The columns that a split reads from its file, indexed by channel. */
public final class ScanColumns {
  private final List<ColumnHandle> handles;
  private final List<Column> columns;
  private final List<ColumnLayout> layouts;

  /**
   * One column of a scan.
   *
   * @param key every attribute of the column that affects its values. It is hashed into the cache
   *     key.
   */
  public record Column(ColumnHandle handle, Type type, List<String> key) {}

  ScanColumns(List<Column> columns, List<ColumnLayout> layouts) {
    this.handles = columns.stream().map(Column::handle).toList();
    this.columns = columns;
    this.layouts = layouts;
  }

  /** Returns empty if the scan cache does not support the type of one of {@code columns}. */
  public static Optional<ScanColumns> of(List<Column> columns) {
    List<ColumnLayout> layouts =
        columns.stream().flatMap(column -> ColumnLayout.of(column.type()).stream()).toList();
    return layouts.size() == columns.size()
        ? Optional.of(new ScanColumns(columns, layouts))
        : Optional.empty();
  }

  int getChannelCount() {
    return columns.size();
  }

  Type getType(int channel) {
    return columns.get(channel).type();
  }

  BlockCodec getCodec(int channel) {
    return layouts.get(channel).codec();
  }

  /** {@code pruningPredicate} is the predicate by which the delegate's file reader would prune. */
  List<ScanRequest.Column> toRequestColumns(TupleDomain<ColumnHandle> pruningPredicate) {
    Map<ColumnHandle, Domain> domains = pruningPredicate.getDomains().orElse(Map.of());
    List<ScanRequest.Column> requestColumns = new ArrayList<>();
    for (int channel = 0; channel < getChannelCount(); channel++) {
      Domain domain = domains.get(handles.get(channel));
      requestColumns.add(
          new ScanRequest.Column(
              columns.get(channel).key(),
              layouts.get(channel).leaves(),
              domain != null && !DomainFilters.isSupported(domain)));
    }
    return requestColumns;
  }

  /**
   * Returns the domains of {@code predicate} that the native filters can evaluate, by channel. A
   * column that a partition stores with another type than the table's has a different handle in
   * this scan, so it gets no domain.
   */
  Map<Integer, Domain> toDomains(TupleDomain<? extends ColumnHandle> predicate) {
    Map<Integer, Domain> domainsByChannel = new TreeMap<>();
    predicate
        .getDomains()
        .ifPresent(domainsByHandle ->
            domainsByHandle.forEach((handle, domain) -> {
              int channel = handles.indexOf(handle);
              Domain supportedDomain = DomainFilters.toSupportedDomain(domain);
              if (channel >= 0 && !supportedDomain.isAll()) {
                domainsByChannel.put(channel, supportedDomain);
              }
            }));
    return domainsByChannel;
  }

  TupleDomain<ColumnHandle> toPredicate(Map<Integer, Domain> domainsByChannel) {
    Map<ColumnHandle, Domain> domainsByHandle = new HashMap<>();
    domainsByChannel.forEach(
        (channel, domain) -> domainsByHandle.put(handles.get(channel), domain));
    return TupleDomain.withColumnDomains(domainsByHandle);
  }

  static Map<Integer, ColumnFilter> toFilters(Map<Integer, Domain> domainsByChannel) {
    return Maps.transformValues(domainsByChannel, DomainFilters::toFilter);
  }

  static boolean isInDomains(Map<Integer, Domain> domainsByChannel, SourcePage page, int row) {
    return domainsByChannel.entrySet().stream()
        .allMatch(entry -> isInDomain(entry.getValue(), page.getBlock(entry.getKey()), row));
  }

  static boolean isInDomain(Domain domain, Block block, int row) {
    return domain.includesNullableValue(readNativeValue(domain.getType(), block, row));
  }
}
