//! The row groups of a split, and their division into batches that are cached together.

use std::ops::Range;

/// Row groups are added to a batch until it has this many rows. Small batches are expensive, because
/// the engine parses the footer again for each batch that it reads.
const MIN_BATCH_ROWS: u64 = 128 << 10;

/// Each column of a batch is stored in chunks of this many rows, which bounds the memory of a scan.
pub(crate) const CHUNK_ROWS: u64 = 256 << 10;

/// A Parquet row group or an ORC stripe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowGroup {
    /// The file offset by which the engine assigns the row group to a split.
    pub offset: u64,
    pub row_count: u64,
}

/// How one column of one row group is stored in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColumnExtent {
    pub file_bytes: u64,
    /// Whether an index, such as Parquet's page index, lets the reader skip the parts of the column
    /// that a predicate excludes.
    pub has_page_index: bool,
    /// Whether a dictionary or a Bloom filter lets the reader prune the row group for a value that is
    /// between its minimum and maximum.
    pub has_value_index: bool,
}

/// The footer's description of a row group and of the scan's columns in it.
#[derive(Clone, Debug)]
pub struct RowGroupLayout {
    pub row_group: RowGroup,
    /// One extent for each column of the request.
    pub extents: Vec<ColumnExtent>,
    /// An upper bound on the heap memory that one block of any of those columns occupies.
    pub max_block_bytes: u64,
}

/// Consecutive row groups that are filled and served together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RowGroupBatch {
    /// A split with this byte range contains exactly the batch's row groups.
    pub(crate) range: Range<u64>,
    /// Never empty.
    pub(crate) row_groups: Vec<RowGroup>,
    pub(crate) row_count: u64,
}

impl RowGroupBatch {
    pub(crate) fn first_offset(&self) -> u64 {
        self.row_groups[0].offset
    }

    pub(crate) fn last_offset(&self) -> u64 {
        self.row_groups[self.row_groups.len() - 1].offset
    }
}

/// Divides `row_groups` into batches whose ranges together cover `split`. Returns `None` if the row
/// groups are not in file order, or if one is outside `split` or has more than `i32::MAX` rows.
pub(crate) fn divide_into_batches(split: &Range<u64>, row_groups: &[RowGroup]) -> Option<Vec<RowGroupBatch>> {
    let mut batches: Vec<RowGroupBatch> = Vec::new();
    for &row_group @ RowGroup { offset, row_count } in row_groups {
        let start = match batches.last_mut() {
            _ if !split.contains(&offset) || row_count > i32::MAX as u64 => return None,
            Some(last) if offset < last.last_offset() => return None,
            // No byte range can separate two row groups with the same offset.
            Some(last) if last.row_count < MIN_BATCH_ROWS || offset == last.last_offset() => {
                last.row_groups.push(row_group);
                last.row_count += row_count;
                continue;
            }
            Some(last) => {
                last.range.end = offset;
                offset
            }
            None => split.start,
        };
        batches.push(RowGroupBatch { range: start..split.end, row_groups: vec![row_group], row_count });
    }
    Some(batches)
}

/// The row group layouts that the engine has supplied most recently.
#[derive(Default)]
pub(crate) struct ListedLayouts(pub(crate) Vec<RowGroupLayout>);

impl ListedLayouts {
    /// Returns the layouts of the row groups of `batch`, or `None` if the engine has not listed
    /// exactly those row groups.
    pub(crate) fn get_layouts(&self, batch: &RowGroupBatch) -> Option<&[RowGroupLayout]> {
        let start = self.0.partition_point(|layout| layout.row_group.offset < batch.range.start);
        let layouts = self.0.get(start..start + batch.row_groups.len())?;
        layouts.iter().map(|layout| &layout.row_group).eq(&batch.row_groups).then_some(layouts)
    }

    /// Returns the extent of one column in each row group of `batch`, if the engine has listed them.
    pub(crate) fn collect_extents(
        &self,
        batch: &RowGroupBatch,
        column_index: usize,
    ) -> Option<Vec<ColumnExtent>> {
        Some(self.get_layouts(batch)?.iter().map(|layout| layout.extents[column_index]).collect())
    }

    /// Returns an upper bound on the size of any block in `batches`, if the engine has listed them all.
    pub(crate) fn find_max_block_bytes(&self, batches: &[RowGroupBatch]) -> Option<u64> {
        batches.iter().try_fold(0, |max_bytes, batch| {
            Some(
                self.get_layouts(batch)?
                    .iter()
                    .map(|layout| layout.max_block_bytes)
                    .fold(max_bytes, u64::max),
            )
        })
    }
}
