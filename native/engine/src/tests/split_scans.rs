//! The conversion of a decoded scan's filters.

use std::ops::Bound::{Excluded, Included, Unbounded};

use crate::protocol::column_filter::BoundKind;
use crate::protocol::column_filters::Entry;
use crate::protocol::{ColumnFilter, ColumnFilters};
use crate::split_scan::to_column_filters;

/// Has the ranges `(unbounded, ""]` and `("a", "bc"]`.
fn create_filter() -> ColumnFilter {
    let bound_kinds =
        [BoundKind::Unbounded, BoundKind::Inclusive, BoundKind::Exclusive, BoundKind::Inclusive];
    ColumnFilter {
        is_null_allowed: true,
        bound_kinds: bound_kinds.map(Into::into).into(),
        bound_lengths: vec![0, 0, 1, 2],
        bound_values: b"abc".into(),
    }
}

fn wrap_filter(filter: ColumnFilter) -> ColumnFilters {
    ColumnFilters { entries: vec![Entry { column_index: 3, filter: Some(filter) }] }
}

#[test]
fn bounds_keep_their_bytes_and_an_empty_bound_is_not_unbounded() {
    let message = wrap_filter(create_filter());
    let filter = to_column_filters(&message).unwrap().remove(0);
    assert_eq!((filter.column_index, filter.allows_null), (3, true));
    assert_eq!(filter.ranges, [(Unbounded, Included(&b""[..])), (Excluded(&b"a"[..]), Included(&b"bc"[..]))]);
}

#[test]
fn inconsistent_bound_arrays_are_rejected() {
    for filter in [
        ColumnFilter { bound_values: b"ab".into(), ..create_filter() },
        ColumnFilter { bound_lengths: vec![0, 0], ..create_filter() },
        ColumnFilter { bound_kinds: vec![0], bound_lengths: vec![0], ..create_filter() },
        ColumnFilter { bound_kinds: vec![0, 1, 2, 99], ..create_filter() },
    ] {
        assert!(to_column_filters(&wrap_filter(filter)).is_err());
    }
}
