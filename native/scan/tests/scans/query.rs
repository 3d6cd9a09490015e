//! A query on one split, and the behavior of the test engine while it runs that query.

use std::ops::Range;

use nearside_columnar::testing::{EncodedRanges, Predicate};
use nearside_scan::{
    ColumnExtent, ColumnFilter, DecodingKey, ReaderLimits, RowGroup, RowGroupLayout, ScanColumn, ScanRequest,
};

use crate::expressions::TestConjunct;
use crate::table::Table;

pub(crate) const MAX_BUFFER_BYTES: u64 = 8 << 20;
pub(crate) const MAX_SPECULATIVE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InjectedFault {
    /// The engine drops the scan after the first page of the step, as it does under a `LIMIT`.
    EarlyStop,
    /// The file is replaced just before the step is planned.
    FileReplaced,
    /// Fetching the file's version panics while the step is planned.
    Panic,
}

/// Every column index in a query, including those of its predicates, refers to the table's columns.
#[derive(Clone)]
pub(crate) struct Query<'a> {
    pub(crate) table: &'a Table,
    pub(crate) split: Range<u64>,
    /// The projection.
    pub(crate) columns: Vec<usize>,
    pub(crate) filters: Vec<Predicate>,
    pub(crate) conjuncts: Vec<TestConjunct>,
    /// The number of pages after which a dynamic filter is set, and that filter.
    pub(crate) dynamic_filter: Option<(usize, Predicate)>,
    pub(crate) decoding_key: &'a str,
    /// Part of each column's key.
    pub(crate) column_type: &'a str,
    /// The row counts of the reader's consecutive pages. The sequence repeats.
    pub(crate) page_row_counts: Vec<usize>,
    /// Whether the reader returns most pages of strings as indexes into one dictionary.
    pub(crate) uses_string_dictionaries: bool,
    /// The integer columns that the reader returns with a dictionary.
    pub(crate) date_columns: Vec<usize>,
    /// Maps the file's actual row groups to the engine's answer to `Step::ListRowGroups`.
    pub(crate) list_row_groups: fn(&[RowGroup]) -> Option<Vec<RowGroup>>,
    /// Whether the engine calls `record_read`. If it does not, no column reaches the fill threshold.
    pub(crate) records_reads: bool,
    /// The columns that the engine never requests.
    pub(crate) lazy_columns: Vec<usize>,
    pub(crate) max_page_rows: u64,
    pub(crate) max_page_bytes: u64,
    /// The file's length if the reader reads it whole. Otherwise zero.
    pub(crate) whole_file_bytes: u64,
    /// The extent of every column in every row group.
    pub(crate) extent: ColumnExtent,
    pub(crate) max_block_bytes: u64,
    /// The index of a step, and the fault to inject into it. If this is set, the cached file ranges are
    /// removed before the scan, so that the file is fetched and its version validated.
    pub(crate) fault: Option<(usize, InjectedFault)>,
}

impl<'a> Query<'a> {
    /// Creates a query of all rows and columns of `table`.
    pub(crate) fn new(table: &'a Table) -> Self {
        Self {
            table,
            split: 0..table.footer_range().end,
            columns: (0..table.columns.len()).collect(),
            filters: Vec::new(),
            conjuncts: Vec::new(),
            dynamic_filter: None,
            decoding_key: "utc",
            column_type: "plain",
            page_row_counts: vec![1, 700, 4096],
            uses_string_dictionaries: false,
            date_columns: Vec::new(),
            list_row_groups: |row_groups| Some(row_groups.into()),
            records_reads: true,
            lazy_columns: Vec::new(),
            max_page_rows: 8192,
            max_page_bytes: 16 << 20,
            whole_file_bytes: 0,
            extent: ColumnExtent { file_bytes: 100, ..ColumnExtent::default() },
            max_block_bytes: 1 << 20,
            fault: None,
        }
    }

    pub(crate) fn with_filter(&self, predicate: Predicate) -> Self {
        Self { filters: [&self.filters[..], &[predicate]].concat(), ..self.clone() }
    }

    pub(crate) fn with_conjunct(&self, conjunct: TestConjunct) -> Self {
        Self { conjuncts: [&self.conjuncts[..], &[conjunct]].concat(), ..self.clone() }
    }

    pub(crate) fn with_columns(&self, columns: &[usize]) -> Self {
        Self { columns: columns.into(), ..self.clone() }
    }

    pub(crate) fn with_fault(&self, step_index: usize, fault: InjectedFault) -> Self {
        Self { fault: Some((step_index, fault)), ..self.clone() }
    }

    /// Returns the index in the projection of the column of `predicate`.
    pub(crate) fn get_projection_index(&self, predicate: &Predicate) -> usize {
        self.columns.iter().position(|column| *column == predicate.column_index).unwrap()
    }

    pub(crate) fn create_layout(&self, row_group: RowGroup) -> RowGroupLayout {
        RowGroupLayout {
            row_group,
            extents: vec![self.extent; self.columns.len()],
            max_block_bytes: self.max_block_bytes,
        }
    }

    /// `encoded_ranges` has the encoded ranges of each of `self.filters`.
    pub(crate) fn create_request<'b>(
        &self,
        query_id: String,
        encoded_ranges: &'b [EncodedRanges],
    ) -> ScanRequest<'b> {
        // The checked-in cache directory was written with these key bytes.
        let create_column = |index: &usize| ScanColumn {
            key: DecodingKey::from_bytes(format!("{index} {}", self.column_type)),
            leaves: self.table.columns[*index].to_leaves(),
            has_untestable_domain: false,
        };
        ScanRequest {
            query_id,
            split: self.split.clone(),
            decoding_key: DecodingKey::from_bytes(self.decoding_key),
            limits: ReaderLimits {
                max_page_rows: self.max_page_rows,
                max_page_bytes: self.max_page_bytes,
                whole_file_bytes: self.whole_file_bytes,
                max_buffer_bytes: MAX_BUFFER_BYTES,
                max_speculative_bytes: MAX_SPECULATIVE_BYTES,
            },
            columns: self.columns.iter().map(create_column).collect(),
            filters: (self.filters.iter().zip(encoded_ranges))
                .map(|(predicate, ranges)| self.create_filter(predicate, ranges))
                .collect(),
            conjuncts: self.conjuncts.iter().map(|conjunct| conjunct.to_request(&self.columns)).collect(),
        }
    }

    pub(crate) fn create_filter<'b>(
        &self,
        predicate: &Predicate,
        ranges: &'b EncodedRanges,
    ) -> ColumnFilter<'b> {
        ColumnFilter {
            column_index: self.get_projection_index(predicate),
            allows_null: predicate.allows_null,
            ranges: ranges.to_value_ranges(),
        }
    }
}
