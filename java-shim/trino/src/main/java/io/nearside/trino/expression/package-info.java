/**
 * Expression filters. The coordinator encodes a scan's filter as a <i>hint</i> that its splits
 * carry, and a worker binds the hint to the columns of each split. Trino still applies its own
 * filter, so a scan may omit a row only if that filter would reject it without raising an error.
 */
@NullMarked
package io.nearside.trino.expression;

import org.jspecify.annotations.NullMarked;
