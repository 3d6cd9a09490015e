package io.nearside.trino.scan;

import io.nearside.trino.expression.SplitFilter;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.TupleDomain;
import java.util.Map;

/**
 * The predicates of one split. A scan may omit any row that fails one of them.
 *
 * @param staticDomains the domains that the native scan filters by, by channel. They are part of a
 *     fragment's key.
 * @param pruningPredicate the predicate by which the delegate's file reader would prune: the static
 *     domains and the dynamic filter's domains at the time that the split was opened
 */
record SplitPredicates(
    Map<Integer, Domain> staticDomains,
    TupleDomain<ColumnHandle> pruningPredicate,
    DynamicFilter dynamicFilter,
    SplitFilter expressionFilter) {}
