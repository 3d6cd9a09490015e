//! The rows of a file, as plain values.

use std::ops::Range;

use nearside_columnar::testing::{Column, Value};
use nearside_scan::{LeafKind, RowGroup};

/// A row group with this many rows forms a batch by itself.
pub(crate) const BATCH_ROWS: usize = 128 << 10;

/// A batch with more rows is served in several steps.
pub(crate) const CHUNK_ROWS: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) file_name: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) group_row_counts: Vec<usize>,
    /// The size of each row group in the file.
    pub(crate) group_bytes: u64,
}

impl Table {
    /// Creates a table with one row group. Column 0 holds the row indexes, and `columns` follow it.
    pub(crate) fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let mut columns: Vec<_> = columns.into_iter().collect();
        let row_count = columns[0].values.len();
        columns.insert(0, Column::from_integers(row_count, |row| row));
        Self { file_name: "orders".into(), columns, group_row_counts: vec![row_count], group_bytes: 1000 }
    }

    /// Creates a table whose column 1 is the row index modulo 100, and whose column 2 cycles through
    /// the strings "a" to "g".
    pub(crate) fn with_row_groups(group_row_counts: &[usize]) -> Self {
        let row_count = group_row_counts.iter().sum();
        let letters =
            ["a", "b", "c", "d", "e", "f", "g"].map(Value::from_bytes).into_iter().cycle().take(row_count);
        let columns =
            [Column::from_integers(row_count, |row| row % 100), Column::new(LeafKind::Bytes, letters)];
        Self { group_row_counts: group_row_counts.into(), ..Self::new(columns) }
    }

    /// Returns the byte range of the footer, which follows the last row group.
    pub(crate) fn footer_range(&self) -> Range<u64> {
        let start = self.group_row_counts.len() as u64 * self.group_bytes;
        start..start + 8
    }

    /// Returns each row group that starts in the byte range `range`, with its row indexes in the table.
    pub(crate) fn find_row_groups(&self, range: &Range<u64>) -> Vec<(RowGroup, Range<usize>)> {
        let row_groups = self.group_row_counts.iter().enumerate().map(|(index, &row_count)| {
            let first_row: usize = self.group_row_counts[..index].iter().sum();
            let row_group = RowGroup { offset: index as u64 * self.group_bytes, row_count: row_count as u64 };
            (row_group, first_row..first_row + row_count)
        });
        row_groups.filter(|(row_group, _)| range.contains(&row_group.offset)).collect()
    }
}
