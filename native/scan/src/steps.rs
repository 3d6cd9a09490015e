//! The instructions and reports that a [`SplitScan`](crate::SplitScan) exchanges with the engine.

use std::ops::Range;

/// The engine's next action. Each range is a byte range of the file, which the engine treats as a
/// smaller split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The split has no more rows.
    Done,
    /// Pass the row groups in the range to [`set_row_groups`](crate::SplitScan::set_row_groups), if
    /// their layout is available.
    ListRowGroups(Range<u64>),
    /// Call [`skip_batch`](crate::SplitScan::skip_batch) if a [`Step::Read`] of the range would return
    /// no rows.
    Probe(Range<u64>),
    /// Read the range with the engine's reader. If speculation is enabled, prune only by the request's
    /// static filters.
    Read(Range<u64>),
    /// Call [`record_fallback_read`](crate::SplitScan::record_fallback_read), and read `range` with
    /// the engine's reader. Skip its first `served_row_count` rows, which the cache has served.
    Resume { range: Range<u64>, served_row_count: u64 },
    /// Read the range, and pass each page to the column fill. If speculation is enabled, do not prune.
    Fill(Range<u64>),
    /// Take pages from [`advance_page`](crate::SplitScan::advance_page).
    Serve,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum)]
pub enum FillKind {
    /// Receives all rows of one [`Step::Fill`].
    Columns,
    /// Receives the rows that pass the static filters, from every step of the split.
    Fragment,
}

/// The position at which the engine's reader continues after a [`Step::Serve`] has failed.
#[derive(Debug, PartialEq, Eq)]
pub struct ResumePosition {
    /// The byte range from the current batch or fragment to the end of the split. Row numbers in the
    /// other fields are relative to its first row.
    pub range: Range<u64>,
    /// Whether the row numbers count only the rows that pass the static filters.
    pub is_fragment: bool,
    /// The number of leading rows in `range` that were already returned or filtered out. The fallback
    /// reader skips them.
    pub returned_row_count: u64,
    /// The index of each row of the current page.
    pub page_row_indexes: Vec<u64>,
}

/// The reason why the engine aborts a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FillAbortReason {
    /// Reading the rows failed, or needed too much heap memory.
    Failed,
    /// The fill needs a block that the engine did not request, and speculation does not allow loading it.
    BlockNotLoaded,
}

/// The blocks that the fills of a step may load although the engine has not requested them. No such
/// block occupies more than `max_block_bytes` of heap memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Speculation {
    /// No blocks. The reader prunes, and its memory is accounted for, as if there were no fill.
    #[default]
    Disabled,
    /// The blocks of the columns that have a static filter.
    FilteredColumns { max_block_bytes: u64 },
    /// The blocks of all columns.
    AllColumns { max_block_bytes: u64 },
}

/// The engine's use of one page, reported after the engine has finished with the page.
#[derive(Clone, Copy, Debug)]
pub struct PageReport<'a> {
    pub row_count: u64,
    /// For each column, the file bytes that the reader read to load its block. `None` if the engine
    /// did not request the block.
    pub column_bytes: &'a [Option<u64>],
    /// The file bytes that the reader read to advance to the page.
    pub other_bytes: u64,
}
