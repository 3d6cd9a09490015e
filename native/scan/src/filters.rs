//! The compiled static and dynamic filters of a scan.

use nearside_columnar::{BufferBudget, Filter, OutOfMemory};
use nearside_common::BufferReservation;

use crate::request::{ColumnFilter, ScanColumn};

/// An upper bound on the size of a compiled filter, without its lookup table, as a multiple of the size
/// of its canonical encoding.
const COMPILED_SIZE_FACTOR: usize = 8;

/// A conjunction of compiled filters, with the reservations for their memory.
#[derive(Default)]
pub(crate) struct FilterSet {
    pub(crate) filters: Vec<Filter>,
    _reservations: Option<[BufferReservation; 2]>,
}

impl FilterSet {
    /// `filters` must be valid for `columns`.
    pub(crate) fn compile_filters(
        filters: &[ColumnFilter<'_>],
        columns: &[ScanColumn],
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        if filters.is_empty() {
            return Ok(Self::default());
        }
        let encoded_bytes: usize = filters.iter().map(ColumnFilter::compute_encoded_bytes).sum();
        let ranges_reservation = budget.reserve(encoded_bytes * COMPILED_SIZE_FACTOR)?;
        let compile_filter = |filter: &ColumnFilter<'_>| {
            let kind = columns[filter.column_index].leaves[0].kind;
            Filter::new(filter.column_index, kind, filter.allows_null, &filter.ranges)
        };
        let filters: Vec<_> = filters.iter().map(compile_filter).collect();
        let tables_reservation = budget.reserve(filters.iter().map(Filter::lookup_table_bytes).sum())?;
        Ok(Self { filters, _reservations: Some([ranges_reservation, tables_reservation]) })
    }
}

pub(crate) struct ScanFilters {
    /// The filters of the request. They are part of the fragment's key.
    pub(crate) static_set: FilterSet,
    /// The latest dynamic filters. They never affect what is cached.
    pub(crate) dynamic_set: FilterSet,
}

impl ScanFilters {
    pub(crate) fn has_dynamic_filters(&self) -> bool {
        !self.dynamic_set.filters.is_empty()
    }

    /// Returns the static filters, followed by the dynamic ones if `includes_dynamic` is true.
    pub(crate) fn collect_filters(&mut self, includes_dynamic: bool) -> Vec<&mut Filter> {
        let dynamic_count = if includes_dynamic { self.dynamic_set.filters.len() } else { 0 };
        self.static_set.filters.iter_mut().chain(&mut self.dynamic_set.filters[..dynamic_count]).collect()
    }
}
