//! The fraction of rows that a filter has recently passed.

/// A skipped filter is still applied to one vector in this many, to detect a change in selectivity.
const RESAMPLE_INTERVAL_VECTORS: usize = 32;

/// A filter is skipped once it has tested `MIN_SAMPLE_ROWS` rows and passed more than nine tenths of
/// them, because it then costs more than it saves.
#[derive(Default)]
pub(crate) struct Selectivity<const MIN_SAMPLE_ROWS: u64> {
    /// The number of rows that the filter has tested. Older rows are discounted.
    tested_row_count: u64,
    /// The number of those rows that passed.
    passed_row_count: u64,
}

impl<const MIN_SAMPLE_ROWS: u64> Selectivity<MIN_SAMPLE_ROWS> {
    pub(crate) fn record_rows(&mut self, tested_row_count: usize, passed_row_count: usize) {
        if self.tested_row_count > 2 * MIN_SAMPLE_ROWS {
            self.tested_row_count /= 2;
            self.passed_row_count /= 2;
        }
        self.tested_row_count += tested_row_count as u64;
        self.passed_row_count += passed_row_count as u64;
    }

    /// Returns the number of rows in a thousand that pass, which is 1,000 before any row is tested.
    pub(crate) fn passed_per_thousand(&self) -> u64 {
        (self.passed_row_count + 1) * 1000 / (self.tested_row_count + 1)
    }

    pub(crate) fn passes_most_rows(&self) -> bool {
        self.tested_row_count >= MIN_SAMPLE_ROWS && self.passed_row_count * 10 > self.tested_row_count * 9
    }

    /// Returns whether the filter passes too many rows to be worth applying to the vector at `vector_index`.
    pub(crate) fn should_skip_vector(&self, vector_index: usize) -> bool {
        self.passes_most_rows() && !vector_index.is_multiple_of(RESAMPLE_INTERVAL_VECTORS)
    }
}
