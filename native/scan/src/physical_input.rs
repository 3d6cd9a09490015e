//! Counts the physical input of a split, which the engine checks against its scan limits.
//!
//! A plain read counts the file bytes that the reader read. A cache hit or a speculative fill counts an
//! estimate of what the reader would have read for this query alone: each column that the engine
//! requests, in each row group that the reader could not have pruned. The estimate errs low, so that
//! the cache never makes a query exceed a limit.

use std::collections::VecDeque;

use nearside_columnar::Expression;

use crate::request::{ColumnFilter, ReaderLimits, ScanRequest};
use crate::row_groups::ColumnExtent;
use crate::steps::PageReport;

pub(crate) struct PhysicalInput {
    limits: ReaderLimits,
    /// For each column, whether the engine's reader prunes by a domain on it.
    has_domain: Vec<bool>,
    /// The columns that some conjunct reads.
    conjunct_column_indexes: Vec<usize>,
    /// Whether the rows of the current step are tested against all of those domains.
    tests_all_domains: bool,
    total_bytes: u64,
    /// For each column, its part of `total_bytes`.
    column_bytes: Vec<u64>,
    mode: CountingMode,
}

enum CountingMode {
    /// Counts the bytes that the reader reports, except the next `repeated_bytes`, which were counted before.
    Measured { repeated_bytes: u64 },
    /// Estimates from the row groups that the step has not finished, which are in row order.
    Estimated(VecDeque<RowGroupUsage>),
}

struct RowGroupUsage {
    /// The exclusive end of the row group's rows in its batch.
    end_row: u64,
    row_count: u64,
    /// The number of rows in vectors that the filters could not reject by their bounds.
    candidate_row_count: u64,
    /// The number of rows in vectors on which the engine would have evaluated the conjuncts.
    tested_row_count: u64,
    /// Whether some row is known to pass the predicate, in which case no reader could prune the group.
    has_match: bool,
    columns: Vec<ColumnUsage>,
}

struct ColumnUsage {
    extent: ColumnExtent,
    /// The number of rows from which the engine's requested blocks were selected.
    requested_row_count: u64,
    /// The part of the extent that has been added to the total.
    counted_bytes: u64,
}

impl PhysicalInput {
    pub(crate) fn new(request: &ScanRequest<'_>) -> Self {
        let mut input = Self {
            limits: request.limits,
            has_domain: request.columns.iter().map(|column| column.has_untestable_domain).collect(),
            conjunct_column_indexes: (request
                .conjuncts
                .iter()
                .filter_map(|conjunct| conjunct.expression.as_ref()))
            .flat_map(Expression::collect_column_indexes)
            .collect(),
            tests_all_domains: false,
            total_bytes: 0,
            column_bytes: vec![0; request.columns.len()],
            mode: CountingMode::Measured { repeated_bytes: 0 },
        };
        input.add_domains(&request.filters);
        input
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    /// Returns whether the reader reads the whole file, in which case the total is the file's length.
    pub(crate) fn is_whole_file(&self) -> bool {
        self.limits.whole_file_bytes > 0
    }

    /// Records that the engine's reader prunes by the columns of `filters`.
    pub(crate) fn add_domains(&mut self, filters: &[ColumnFilter<'_>]) {
        filters.iter().for_each(|filter| self.has_domain[filter.column_index] = true);
    }

    pub(crate) fn set_tests_all_domains(&mut self, tests_all_domains: bool) {
        self.tests_all_domains = tests_all_domains;
    }

    /// Returns whether `page` was selected by all domains, or is known to have a row that passes them.
    pub(crate) fn is_needed_by_query(&self, page: &PageReport<'_>) -> bool {
        self.tests_all_domains || has_matching_row(page, &self.has_domain)
    }

    /// Begins a step that counts the bytes that the reader reports.
    pub(crate) fn begin_read(&mut self) {
        self.set_mode(CountingMode::Measured { repeated_bytes: 0 });
    }

    /// Begins a read that repeats rows that have been counted. As many bytes as the current total are
    /// not counted again.
    pub(crate) fn begin_fallback_read(&mut self) {
        self.set_mode(CountingMode::Measured { repeated_bytes: self.total_bytes });
    }

    /// Begins a step whose bytes are estimated. `row_groups` has the row count and the column extents
    /// of each row group of the batch. A fragment is passed as a single row group.
    pub(crate) fn begin_estimate(&mut self, row_groups: impl IntoIterator<Item = (u64, Vec<ColumnExtent>)>) {
        let mut end_row = 0;
        let create_usage = |(row_count, extents): (u64, Vec<ColumnExtent>)| {
            end_row += row_count;
            let columns = extents.into_iter().map(|extent| ColumnUsage {
                extent,
                requested_row_count: 0,
                counted_bytes: 0,
            });
            RowGroupUsage {
                end_row,
                row_count,
                candidate_row_count: 0,
                tested_row_count: 0,
                has_match: false,
                columns: columns.collect(),
            }
        };
        let usages = if self.is_whole_file() {
            VecDeque::new()
        } else {
            row_groups.into_iter().map(create_usage).collect()
        };
        self.set_mode(CountingMode::Estimated(usages));
    }

    /// Counts the filtered columns of a fragment in full, because the reader would test all their rows.
    /// They include the columns of the conjuncts if `includes_conjuncts` is true.
    pub(crate) fn count_filtered_columns(&mut self, includes_conjuncts: bool) {
        let CountingMode::Estimated(row_groups) = &mut self.mode else { return };
        let is_filtered = |index: usize| {
            self.has_domain[index] || includes_conjuncts && self.conjunct_column_indexes.contains(&index)
        };
        let columns = row_groups.iter_mut().flat_map(|row_group| row_group.columns.iter_mut().enumerate());
        for (_, column) in columns.filter(|(index, _)| is_filtered(*index)) {
            self.total_bytes += column.extent.file_bytes - column.counted_bytes;
            column.counted_bytes = column.extent.file_bytes;
        }
    }

    /// Returns each column's part of the total, for the manifest of this scan's fragment. Bytes that
    /// belong to no column are attributed to the column at `filtered_column_index`.
    pub(crate) fn to_fragment_extents(&self, filtered_column_index: usize) -> Vec<ColumnExtent> {
        let other_bytes = self.total_bytes - self.column_bytes.iter().sum::<u64>();
        let create_extent = |(column_index, bytes): (usize, &u64)| ColumnExtent {
            file_bytes: bytes + if column_index == filtered_column_index { other_bytes } else { 0 },
            has_page_index: true,
            has_value_index: true,
        };
        self.column_bytes.iter().enumerate().map(create_extent).collect()
    }

    /// Advances to the row group that contains `row` of the batch, and returns its end row. Returns
    /// `None` if the step has no such row group to estimate.
    pub(crate) fn seek_to_row(&mut self, row: u64) -> Option<u64> {
        let CountingMode::Estimated(row_groups) = &mut self.mode else { return None };
        while row_groups.pop_front_if(|row_group| row_group.end_row <= row).is_some() {}
        row_groups.front().map(|row_group| row_group.end_row)
    }

    /// Records that rows of the current row group were filtered. `candidate_row_count` of them could not
    /// be rejected by the bounds of their vectors, and `has_match` is true if any row passed.
    pub(crate) fn record_filtered_rows(&mut self, candidate_row_count: u64, has_match: bool) {
        if self.tests_all_domains
            && let CountingMode::Estimated(row_groups) = &mut self.mode
            && let Some(row_group) = row_groups.front_mut()
        {
            row_group.candidate_row_count += candidate_row_count;
            row_group.has_match |= has_match;
            self.update_estimate();
        }
    }

    /// Records that the conjuncts were applied to `row_count` rows of the current row group, some of which
    /// had passed the filters.
    pub(crate) fn record_tested_rows(&mut self, row_count: u64) {
        if self.tests_all_domains
            && let CountingMode::Estimated(row_groups) = &mut self.mode
            && let Some(row_group) = row_groups.front_mut()
        {
            row_group.tested_row_count += row_count;
            row_group.has_match |= row_count > 0;
        }
    }

    /// Records a `page` that was selected from `covered_row_count` rows of the current row group.
    pub(crate) fn record_page(&mut self, page: &PageReport<'_>, covered_row_count: u64) {
        if self.is_whole_file() {
            return;
        }
        match &mut self.mode {
            CountingMode::Measured { repeated_bytes } => {
                let mut count_new_bytes = |bytes: u64| {
                    let new_bytes = bytes.saturating_sub(*repeated_bytes);
                    *repeated_bytes = repeated_bytes.saturating_sub(bytes);
                    self.total_bytes += new_bytes;
                    new_bytes
                };
                for (bytes, column_bytes) in page.column_bytes.iter().zip(&mut self.column_bytes) {
                    *column_bytes += count_new_bytes(bytes.unwrap_or(0));
                }
                count_new_bytes(page.other_bytes);
            }
            CountingMode::Estimated(row_groups) => {
                let Some(row_group) = row_groups.front_mut() else { return };
                for (column, _) in
                    row_group.columns.iter_mut().zip(page.column_bytes).filter(|(_, bytes)| bytes.is_some())
                {
                    column.requested_row_count += covered_row_count;
                }
                row_group.has_match |= has_matching_row(page, &self.has_domain);
                self.update_estimate();
            }
        }
    }

    fn set_mode(&mut self, mode: CountingMode) {
        self.mode = mode;
        self.total_bytes = self.total_bytes.max(self.limits.whole_file_bytes);
    }

    /// Raises the counted bytes of each column of the current row group to its current estimate.
    fn update_estimate(&mut self) {
        let CountingMode::Estimated(row_groups) = &mut self.mode else { return };
        let Some(row_group) = row_groups.front_mut() else { return };
        let filtered_columns =
            row_group.columns.iter().enumerate().filter(|(index, _)| self.has_domain[*index]);
        // Without a match, a dictionary or a Bloom filter might have let the reader prune the row group.
        if !row_group.has_match && filtered_columns.clone().any(|(_, column)| column.extent.has_value_index) {
            return;
        }
        // To reject a row, the engine must load at least one filtered column. Assume the smallest.
        let tested_index =
            filtered_columns.min_by_key(|(_, column)| column.extent.file_bytes).map(|(index, _)| index);
        // The same holds for the columns of the conjuncts.
        let conjunct_index = (self.conjunct_column_indexes.iter().copied())
            .min_by_key(|index| row_group.columns[*index].extent.file_bytes);
        for (index, column) in row_group.columns.iter_mut().enumerate() {
            let conjunct_row_count =
                if Some(index) == conjunct_index { row_group.tested_row_count } else { 0 };
            let requested_row_count =
                if row_group.has_match { column.requested_row_count.max(conjunct_row_count) } else { 0 };
            let tested_row_count =
                if Some(index) == tested_index { row_group.candidate_row_count } else { 0 };
            let ColumnExtent { file_bytes, has_page_index, .. } = column.extent;
            let estimated_bytes = match requested_row_count.max(tested_row_count) {
                0 => 0,
                // The reader reads such a column in parts, and only as far as it is needed.
                row_count if has_page_index || file_bytes > self.limits.max_buffer_bytes => {
                    let row_count = row_count.min(row_group.row_count);
                    (u128::from(file_bytes) * u128::from(row_count) / u128::from(row_group.row_count)) as u64
                }
                _ => file_bytes,
            };
            let new_bytes = estimated_bytes.saturating_sub(column.counted_bytes);
            column.counted_bytes += new_bytes;
            self.column_bytes[index] += new_bytes;
            self.total_bytes += new_bytes;
        }
    }
}

/// Returns whether the engine requested a column of `page` that has no domain. It does so only after
/// some row of the page has passed the domains.
fn has_matching_row(page: &PageReport<'_>, has_domain: &[bool]) -> bool {
    page.column_bytes.iter().zip(has_domain).any(|(bytes, has_domain)| bytes.is_some() && !has_domain)
}
