//! The immutable state that all components of one split's scan share.

use std::ops::Range;
use std::sync::Arc;

use nearside_cache::DerivedEntries;
use nearside_columnar::{BufferBudget, OutOfMemory};
use nearside_common::BufferReservation;

use crate::keys::{ManifestKey, ScanKeys};
use crate::program::FilterProgram;
use crate::request::{ReaderLimits, ScanColumn, ScanRequest};
use crate::row_groups::RowGroupBatch;

/// An upper bound on a scan's state for each column, apart from the column's key and leaves.
const STATE_BYTES_PER_COLUMN: usize = 256;

pub(crate) struct ScanContext {
    pub(crate) entries: DerivedEntries,
    pub(crate) split: Range<u64>,
    pub(crate) limits: ReaderLimits,
    pub(crate) columns: Vec<ScanColumn>,
    /// The column index of the first static filter, or `None` if there are no static filters.
    pub(crate) first_filtered_column: Option<usize>,
    /// `None` if all conjuncts are left to the engine.
    pub(crate) program: Option<Arc<FilterProgram>>,
    pub(crate) keys: ScanKeys,
    _reservation: BufferReservation,
}

impl ScanContext {
    /// `request` must be valid.
    pub(crate) fn new(
        entries: DerivedEntries,
        request: ScanRequest<'_>,
        program: Option<Arc<FilterProgram>>,
    ) -> Result<Self, OutOfMemory> {
        let get_size = |column: &ScanColumn| {
            STATE_BYTES_PER_COLUMN + column.key.as_bytes().len() + size_of_val(&*column.leaves)
        };
        let reservation = BufferBudget::for_serving(entries.memory())
            .reserve(request.columns.iter().map(get_size).sum())?;
        Ok(Self {
            keys: ScanKeys::new(&entries, &request, program.as_deref()),
            program,
            entries,
            split: request.split,
            limits: request.limits,
            columns: request.columns,
            first_filtered_column: request.filters.first().map(|filter| filter.column_index),
            _reservation: reservation,
        })
    }

    pub(crate) fn column_indexes(&self) -> Range<usize> {
        0..self.columns.len()
    }

    /// Returns the columns that the kernels of the conjuncts read.
    pub(crate) fn kernel_column_indexes(&self) -> &[usize] {
        self.program.as_ref().map_or(&[], |program| &program.kernel_column_indexes)
    }

    /// Returns whether the filters express every domain by which the engine's reader prunes.
    pub(crate) fn are_all_domains_testable(&self) -> bool {
        self.columns.iter().all(|column| !column.has_untestable_domain)
    }

    pub(crate) fn derive_manifest_key(&self, batch: &RowGroupBatch, column_index: usize) -> ManifestKey {
        self.keys.derive_column_key(&self.entries, batch, &self.columns[column_index])
    }
}
