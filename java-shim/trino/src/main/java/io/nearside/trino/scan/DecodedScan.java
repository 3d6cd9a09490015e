package io.nearside.trino.scan;

import io.nearside.bridge.scan.ScanRequest;
import io.nearside.trino.expression.SplitFilter;
import io.nearside.trino.filesystem.SplitFiles;
import io.trino.filesystem.TrinoInputFile;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Describes a split that the scan cache may serve.
 *
 * @param start the split's offset in {@code file}, in bytes
 * @param length the split's length, in bytes
 * @param decoderSettings every setting that changes the values that the file reader returns or the
 *     rows that it prunes. The string form of each element is hashed into the cache key.
 * @param staticPredicate the predicate that the engine applies to the returned rows in any case
 * @param pruningPredicate the predicate by which the delegate's file reader would prune
 * @param filter the expressions that the engine applies to the returned rows in any case
 */
public record DecodedScan(
    TrinoInputFile file,
    long fileLength,
    long start,
    long length,
    List<Object> decoderSettings,
    ScanColumns columns,
    TupleDomain<? extends ColumnHandle> staticPredicate,
    TupleDomain<? extends ColumnHandle> pruningPredicate,
    SplitFilter filter) {
  /** Opens the scan. Returns empty if the caller must read the split without the scan cache. */
  public Optional<ConnectorPageSource> createPageSource(
      String queryId,
      DynamicFilter dynamicFilter,
      SplitFiles files,
      FileReaderFactory readerFactory,
      MemoryContext memory) {
    Map<Integer, Domain> staticDomains = columns.toDomains(staticPredicate);
    SplitPredicates predicates =
        new SplitPredicates(
            staticDomains,
            pruningPredicate.transformKeys(ColumnHandle.class::cast),
            dynamicFilter,
            filter);
    ScanRequest request =
        new ScanRequest(
            queryId,
            start,
            start + length,
            decoderSettings.stream().map(String::valueOf).toList(),
            readerFactory.getSettings().toLimits(fileLength),
            columns.toRequestColumns(predicates.pruningPredicate()),
            ScanColumns.toFilters(staticDomains));
    request.addConjuncts(filter.translateConjuncts(), filter);
    return files
        .openScan(file, request)
        .map(scan -> new ScanPageSource(scan, readerFactory, columns, predicates, memory));
  }
}
