//! The index of a tier: a concurrent map from byte ranges of objects to values.
//!
//! Each object is divided into aligned blocks of [`MAX_ENTRY_BYTES`], and no extent spans two blocks.

use std::ops::Range;

use nearside_common::{MAX_ENTRY_BYTES, ObjectId};
use smallvec::SmallVec;

use crate::sync::DashMap;

/// Bounds the cost of an insertion when extents are small.
const MAX_EXTENTS_PER_BLOCK: usize = 2048;

pub(crate) type Ranges = SmallVec<Range<u64>, 2>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Block {
    object_id: ObjectId,
    base_offset: u64,
}

impl Block {
    fn containing(object_id: ObjectId, offset: u64) -> Self {
        Self { object_id, base_offset: offset - offset % MAX_ENTRY_BYTES }
    }
}

/// `start` and `end` are relative to the start of the block.
struct Extent<T> {
    start: u32,
    end: u32,
    value: T,
}

impl<T> Extent<T> {
    fn range(&self, block: Block) -> Range<u64> {
        block.base_offset + u64::from(self.start)..block.base_offset + u64::from(self.end)
    }
}

/// Invariants: the extents of a block are sorted and do not overlap, and no block is empty.
pub(crate) struct ExtentMap<T> {
    blocks: DashMap<Block, SmallVec<Extent<T>, 1>, foldhash::fast::RandomState>,
}

impl<T> Default for ExtentMap<T> {
    fn default() -> Self {
        Self { blocks: DashMap::default() }
    }
}

impl<T> ExtentMap<T> {
    /// Calls `inspect` on the extent that contains `offset`. `inspect` runs under a lock and must not block.
    pub(crate) fn find<R>(
        &self,
        object_id: ObjectId,
        offset: u64,
        inspect: impl FnOnce(Range<u64>, &T) -> Option<R>,
    ) -> Option<R> {
        let block = Block::containing(object_id, offset);
        let extents = self.blocks.get(&block)?;
        let extent = extents.get(extents.partition_point(|extent| extent.range(block).end <= offset))?;
        let range = extent.range(block);
        if range.start <= offset { inspect(range, &extent.value) } else { None }
    }

    /// Inserts an extent, which must be within one block. Returns false if it overlaps another extent or
    /// the block already has [`MAX_EXTENTS_PER_BLOCK`] extents.
    pub(crate) fn insert(&self, object_id: ObjectId, range: Range<u64>, value: T) -> bool {
        let block = Block::containing(object_id, range.start);
        assert!(
            !range.is_empty() && range.end - block.base_offset <= MAX_ENTRY_BYTES,
            "extent {range:?} is empty or spans two blocks"
        );
        let (start, end) = ((range.start - block.base_offset) as u32, (range.end - block.base_offset) as u32);
        let mut extents = self.blocks.entry(block).or_default();
        let index = extents.partition_point(|extent| extent.end <= start);
        let can_insert =
            extents.len() < MAX_EXTENTS_PER_BLOCK && extents.get(index).is_none_or(|next| next.start >= end);
        if can_insert {
            extents.insert(index, Extent { start, end, value });
        }
        can_insert
    }

    /// Removes the extents that overlap `range` and whose values match `predicate`.
    pub(crate) fn remove_if(&self, object_id: ObjectId, range: Range<u64>, predicate: impl Fn(&T) -> bool) {
        for subrange in split_at_blocks(range) {
            let block = Block::containing(object_id, subrange.start);
            self.blocks.remove_if_mut(&block, |_, extents| {
                extents.retain(|extent| {
                    !(ranges_overlap(&extent.range(block), &subrange) && predicate(&extent.value))
                });
                // Memory is reserved per extent, so excess capacity must be released.
                if extents.len() * 2 < extents.capacity() {
                    extents.shrink_to_fit();
                }
                extents.is_empty()
            });
        }
    }

    /// Calls `visit` on the value of each extent that overlaps `range`. `visit` runs under a lock.
    pub(crate) fn for_each(&self, object_id: ObjectId, range: Range<u64>, visit: impl Fn(&T)) {
        for subrange in split_at_blocks(range) {
            let block = Block::containing(object_id, subrange.start);
            for extents in self.blocks.get(&block).iter() {
                extents
                    .iter()
                    .filter(|extent| ranges_overlap(&extent.range(block), &subrange))
                    .for_each(|extent| visit(&extent.value));
            }
        }
    }

    /// Returns the subranges of `range` that have no extent, in ascending order and split at block
    /// boundaries.
    pub(crate) fn find_gaps(&self, object_id: ObjectId, range: Range<u64>) -> Ranges {
        let mut gaps = Ranges::new();
        for subrange in split_at_blocks(range) {
            let block = Block::containing(object_id, subrange.start);
            let mut offset = subrange.start;
            if let Some(extents) = self.blocks.get(&block) {
                for extent_range in extents.iter().map(|extent| extent.range(block)) {
                    if ranges_overlap(&extent_range, &subrange) {
                        gaps.extend((offset < extent_range.start).then_some(offset..extent_range.start));
                        offset = extent_range.end;
                    }
                }
            }
            gaps.extend((offset < subrange.end).then_some(offset..subrange.end));
        }
        gaps
    }
}

fn ranges_overlap(left: &Range<u64>, right: &Range<u64>) -> bool {
    left.start < right.end && right.start < left.end
}

fn split_at_blocks(mut range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let subrange = range.start..range.end.min((range.start + 1).next_multiple_of(MAX_ENTRY_BYTES));
        range.start = subrange.end;
        (!subrange.is_empty()).then_some(subrange)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CELL_BYTES: u64 = MAX_ENTRY_BYTES / 16;

    fn to_cell_range(range: &Range<u64>) -> Range<usize> {
        (range.start / CELL_BYTES) as usize..(range.end / CELL_BYTES) as usize
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn matches_a_reference_array(
            steps in prop::collection::vec((any::<bool>(), 0..48u64, 1..20u64), 1..60),
        ) {
            let (map, object_id) = (ExtentMap::default(), ObjectId::from(7));
            let mut cells = [None; 68];
            for (step, (is_insert, first_cell, cell_count)) in steps.into_iter().enumerate() {
                let range = first_cell * CELL_BYTES..(first_cell + cell_count) * CELL_BYTES;
                if is_insert {
                    let subrange = split_at_blocks(range.clone()).next().unwrap();
                    let is_vacant = cells[to_cell_range(&subrange)].iter().all(Option::is_none);
                    prop_assert_eq!(map.insert(object_id, subrange.clone(), step), is_vacant);
                    if is_vacant {
                        cells[to_cell_range(&subrange)].fill(Some(step));
                    }
                } else {
                    let removed_values = cells[to_cell_range(&range)].to_vec();
                    map.remove_if(object_id, range.clone(), |_| true);
                    cells = cells.map(|cell| cell.filter(|_| !removed_values.contains(&cell)));
                }
                let gaps = map.find_gaps(object_id, CELL_BYTES..67 * CELL_BYTES);
                let missing_cells: Vec<_> = gaps.iter().flat_map(to_cell_range).collect();
                let expected_cells: Vec<_> = (1..67).filter(|cell| cells[*cell].is_none()).collect();
                prop_assert_eq!(missing_cells, expected_cells);
                for (cell, expected) in cells.iter().enumerate() {
                    let value = map.find(object_id, cell as u64 * CELL_BYTES, |_, step| Some(*step));
                    prop_assert_eq!(value, *expected);
                }
            }
        }
    }
}
