//! The byte ranges of a file's metadata.

use std::ops::Range;

/// The locations that a footer lists for its row groups or stripes, in any order.
pub(crate) struct GroupMetadata {
    /// The byte ranges of stripe footers, row indexes and page indexes.
    pub(crate) index_ranges: Vec<Range<u64>>,
    pub(crate) group_offsets: Vec<u64>,
}

/// The metadata ranges and the group offsets of one file. A group is a Parquet row group or an ORC stripe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    tail: Range<u64>,
    /// The metadata ranges, sorted and coalesced. The last extent contains the tail.
    extents: Vec<Range<u64>>,
    /// Every offset that a reader may treat as the start of a group, sorted.
    group_offsets: Vec<u64>,
}

impl Layout {
    /// Returns `None` if `tail` is empty, if an index range is reversed or ends after the tail, or if a
    /// group offset is after the start of the tail.
    pub fn new(
        tail: Range<u64>,
        mut index_ranges: Vec<Range<u64>>,
        mut group_offsets: Vec<u64>,
    ) -> Option<Self> {
        index_ranges.push(tail.clone());
        let is_valid = index_ranges.iter().all(|index| index.start <= index.end && index.end <= tail.end)
            && group_offsets.iter().all(|offset| *offset <= tail.start);
        index_ranges.retain(|index| !index.is_empty());
        index_ranges.sort_unstable_by_key(|index| index.start);
        index_ranges.dedup_by(|next, previous| {
            let is_contiguous = next.start <= previous.end;
            if is_contiguous {
                previous.end = previous.end.max(next.end);
            }
            is_contiguous
        });
        group_offsets.sort_unstable();
        (is_valid && !tail.is_empty()).then_some(Self { tail, extents: index_ranges, group_offsets })
    }

    /// Returns the range that a reader must read first: the footer and all bytes after it.
    pub fn tail(&self) -> Range<u64> {
        self.tail.clone()
    }

    /// Returns the tail, extended by the indexes that immediately precede it.
    pub fn last_extent(&self) -> Range<u64> {
        self.extents.last().unwrap_or(&self.tail).clone()
    }

    /// Returns the ranges of the tail, stripe footers, row indexes and page indexes, in file order.
    pub fn extents(&self) -> &[Range<u64>] {
        &self.extents
    }

    pub fn group_offsets(&self) -> &[u64] {
        &self.group_offsets
    }

    /// Returns whether a group may start in the byte range `split`. If none does, the split has no rows.
    pub fn may_start_group_in(&self, split: &Range<u64>) -> bool {
        let first_index = self.group_offsets.partition_point(|offset| *offset < split.start);
        self.group_offsets.get(first_index).is_some_and(|offset| *offset < split.end)
    }
}
