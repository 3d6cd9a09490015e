//! Statistics on how the engine has used a split, for admission and for page sizing.

use nearside_columnar::LeafKind;

use crate::request::ScanColumn;
use crate::steps::PageReport;

/// The assumed encoded size of one string.
const TYPICAL_STRING_BYTES: u64 = 16;
/// The assumed encoded size of any other value.
const TYPICAL_NUMBER_BYTES: u64 = 3;

pub(crate) struct SplitUsage {
    /// For each column, whether the engine has requested one of its blocks.
    pub(crate) is_column_requested: Vec<bool>,
    /// Whether the engine has finished with a page that had rows.
    has_finished_page: bool,
    /// Whether the engine's reader has returned a page.
    pub(crate) has_read_file: bool,
    /// The number of rows that the engine's reader has returned in the current step.
    pub(crate) step_row_count: u64,
    /// The number of rows that the engine's reader has decoded outside column fills.
    pub(crate) decoded_row_count: u64,
    /// An estimate of the size that the rows from the engine's reader would have as cached columns.
    pub(crate) estimated_cached_bytes: u64,
}

impl SplitUsage {
    pub(crate) fn new(column_count: usize) -> Self {
        Self {
            is_column_requested: vec![false; column_count],
            has_finished_page: false,
            has_read_file: false,
            step_row_count: 0,
            decoded_row_count: 0,
            estimated_cached_bytes: 0,
        }
    }

    /// Returns whether the engine has processed rows without requesting the column at `column_index`.
    pub(crate) fn is_column_lazy(&self, column_index: usize) -> bool {
        self.has_finished_page && !self.is_column_requested[column_index]
    }

    pub(crate) fn record_requests(&mut self, page: &PageReport<'_>) {
        self.has_finished_page |= page.row_count > 0;
        for (is_requested, bytes) in self.is_column_requested.iter_mut().zip(page.column_bytes) {
            *is_requested |= bytes.is_some();
        }
    }

    /// Records that the engine's reader read `file_bytes` to decode `columns` in the current step.
    pub(crate) fn record_read(&mut self, file_bytes: u64, columns: &[ScanColumn], is_column_fill: bool) {
        let leaves = columns.iter().flat_map(|column| &column.leaves);
        let typical_row_bytes: u64 = leaves
            .map(
                |leaf| if leaf.kind == LeafKind::Bytes { TYPICAL_STRING_BYTES } else { TYPICAL_NUMBER_BYTES },
            )
            .sum();
        // A reader fetches a small file whole, so `file_bytes` alone can be much too high an estimate.
        self.estimated_cached_bytes += file_bytes.min(self.step_row_count * typical_row_bytes);
        if !is_column_fill {
            self.decoded_row_count += self.step_row_count;
        }
    }
}
