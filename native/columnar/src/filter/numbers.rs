//! Sets of integers, which filter encoded vectors without decoding them.

use std::cell::OnceCell;
use std::ops::Bound;

use super::kernels::{BLOCK_WORDS, filter_blocks, filter_by_bitmap, filter_by_spans};
use crate::encoding::floats::{self, MAX_UNSCALED};
use crate::encoding::integers::{EncodedIntegers, IntegerEncoding, IntegerLayout};
use crate::schema::{LeafKind, ValueRange};
use crate::selection::{RowMask, VECTOR_ROWS, get_bit, set_bit_if};

/// A set with at most this many ranges compares a value with each range. A larger set uses a
/// [`LookupTable`].
const MAX_COMPARED_RANGES: usize = 6;
/// A set whose maximum minus minimum is less than this uses [`LookupTable::Dense`].
const MAX_DENSE_SPAN: u64 = 1 << 23;
/// A wider set uses [`LookupTable::Hashed`] if its ranges average at most this many members.
const MAX_HASHED_MEMBERS_PER_RANGE: u64 = 8;
/// The size of a hashed bitmap for each member. It gives a false positive rate of 3%.
const HASHED_BITS_PER_MEMBER: u64 = 32;
const MIN_HASHED_BITS: u64 = 1 << 16;

pub(super) struct NumberSet {
    /// Inclusive ranges in ascending order. They neither overlap nor touch.
    ranges: Vec<(i64, i64)>,
    lookup_table: OnceCell<LookupTable>,
}

enum LookupTable {
    /// One bit for each value from `min` to the set's maximum. The bit after those, at
    /// `sentinel_index`, is clear and represents all other values.
    Dense { min: i64, sentinel_index: u64, bitmap: Vec<u64> },
    /// A bitmap that is indexed by [`hash_value`], and therefore has false positives.
    Hashed { shift: u32, bitmap: Vec<u64> },
    /// No table: each lookup is a binary search of the ranges.
    BinarySearch,
}

/// Hashes `value` to an index of `64 - shift` bits.
#[inline]
fn hash_value(value: i64, shift: u32) -> usize {
    ((value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize
}

impl NumberSet {
    /// Creates a set from inclusive `ranges` that are sorted by their start. Empty ranges are ignored.
    pub(super) fn new(ranges: impl Iterator<Item = (i64, i64)>) -> Self {
        let mut merged: Vec<(i64, i64)> = Vec::new();
        for (low, high) in ranges.filter(|(low, high)| low <= high) {
            match merged.last_mut() {
                Some((_, last_high)) if low <= last_high.saturating_add(1) => {
                    *last_high = high.max(*last_high)
                }
                _ => merged.push((low, high)),
            }
        }
        Self { ranges: merged, lookup_table: OnceCell::new() }
    }

    /// Returns the sort keys of the values in `ranges`. For a floating-point `kind`, the two zeros
    /// are equal, and every NaN is a member.
    pub(super) fn from_value_ranges(kind: LeafKind, ranges: &[ValueRange<'_>]) -> Self {
        let infinity_key = match kind {
            LeafKind::Real => Some(f32::INFINITY.to_bits().into()),
            LeafKind::Double => Some(f64::INFINITY.to_bits() as i64),
            _ => None,
        };
        // Returns the minimum and the maximum sort key whose value equals `bound`.
        let get_equal_keys =
            |bound: &[u8]| match floats::to_sort_key(kind, i64::from_be_bytes(bound.as_chunks().0[0])) {
                -1 | 0 if infinity_key.is_some() => (-1, 0),
                key => (key, key),
            };
        let inclusive_ranges = ranges.iter().filter_map(|(low, high)| {
            let low = match low.map(get_equal_keys) {
                Bound::Unbounded => i64::MIN,
                Bound::Included((min_key, _)) => min_key,
                Bound::Excluded((_, max_key)) => max_key.checked_add(1)?,
            };
            let high = match high.map(get_equal_keys) {
                Bound::Unbounded => i64::MAX,
                Bound::Included((_, max_key)) => max_key,
                Bound::Excluded((min_key, _)) => min_key.checked_sub(1)?,
            };
            Some((low, high))
        });
        let negative_nans = infinity_key.map(|infinity_key: i64| (i64::MIN, !infinity_key - 1));
        let positive_nans = infinity_key.map(|infinity_key| (infinity_key + 1, i64::MAX));
        Self::new(negative_nans.into_iter().chain(inclusive_ranges).chain(positive_nans))
    }

    /// Returns the sort keys of all NaNs and of the rounded bounds in `ranges`.
    pub(super) fn from_inexact_values(kind: LeafKind, ranges: &[ValueRange<'_>]) -> Self {
        if kind != LeafKind::Integer {
            return Self::from_value_ranges(kind, &[]);
        }
        let rounded_keys =
            ranges.iter().flat_map(|(low, high)| [low, high]).filter_map(|bound| match bound {
                Bound::Included(bytes) if bytes.len() > size_of::<i64>() => {
                    Some(i64::from_be_bytes(*bytes.first_chunk()?))
                }
                _ => None,
            });
        Self::new(rounded_keys.map(|key| (key, key)))
    }

    /// Returns the memory that the ranges occupy.
    pub(super) fn range_bytes(&self) -> usize {
        self.ranges.capacity() * size_of::<(i64, i64)>()
    }

    /// Returns an estimate of the size of the lookup table, whether or not it has been built.
    pub(super) fn lookup_table_bytes(&self) -> usize {
        if self.ranges.len() <= MAX_COMPARED_RANGES {
            return 0;
        }
        let span = self.ranges[self.ranges.len() - 1].1.abs_diff(self.ranges[0].0);
        let hashed_bits = (self.ranges.len() as u64 * 2 * HASHED_BITS_PER_MEMBER).max(MIN_HASHED_BITS);
        (if span < MAX_DENSE_SPAN { span } else { hashed_bits } / 8) as usize
    }

    /// Returns whether any member is between the minimum and the maximum of a vector.
    pub(super) fn overlaps_bounds(&self, encoding: IntegerEncoding) -> bool {
        !self.find_overlapping_ranges(encoding.min, encoding.max).is_empty()
    }

    /// Returns the unscaled values, at `scale`, of the doubles whose sort keys are in this set.
    pub(super) fn to_unscaled_values(&self, scale: u8) -> Self {
        // The sort key is monotonic in the unscaled value, so a binary search finds each bound.
        let find_first = |predicate: &dyn Fn(i64) -> bool| {
            let (mut low, mut high) = (-MAX_UNSCALED, MAX_UNSCALED + 1);
            while low < high {
                let middle = (low + high) >> 1;
                match predicate(floats::to_sort_key(LeafKind::Double, floats::decode_decimal(middle, scale)))
                {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
            low
        };
        let convert_range =
            |(low, high): &(i64, i64)| (find_first(&|key| key >= *low), find_first(&|key| key > *high) - 1);
        Self::new(self.ranges.iter().map(convert_range))
    }

    /// Returns true for every member. A large and sparse set also returns true for a few other values.
    #[inline]
    pub(super) fn may_contain(&self, value: i64) -> bool {
        if self.ranges.len() <= MAX_COMPARED_RANGES {
            return self
                .ranges
                .iter()
                .fold(false, |is_found, (low, high)| is_found | (*low <= value) & (value <= *high));
        }
        match self.lookup_table() {
            LookupTable::Dense { min, sentinel_index, bitmap } => {
                get_bit(bitmap, (value.wrapping_sub(*min) as u64).min(*sentinel_index) as usize)
            }
            LookupTable::Hashed { shift, bitmap } => get_bit(bitmap, hash_value(value, *shift)),
            LookupTable::BinarySearch => !self.find_overlapping_ranges(value, value).is_empty(),
        }
    }

    /// Removes from `mask` the rows of `vector` that are not members. Returns true if it tested
    /// individual rows, and false if the vector's bounds decided all rows.
    pub(super) fn filter_vector(&self, vector: EncodedIntegers<'_>, mask: &mut RowMask) -> bool {
        let (min, max) = (vector.encoding.min, vector.encoding.max);
        match self.find_overlapping_ranges(min, max) {
            [] => *mask = RowMask::default(),
            [(low, high)] if *low <= min && max <= *high => {}
            ranges => {
                self.filter_rows(vector, ranges, mask);
                return true;
            }
        }
        false
    }

    /// `ranges` are the ranges of this set that overlap the bounds of `vector`.
    fn filter_rows(&self, vector: EncodedIntegers<'_>, ranges: &[(i64, i64)], mask: &mut RowMask) {
        let (min, max) = (vector.encoding.min, vector.encoding.max);
        match vector.encoding.layout {
            IntegerLayout::RunLength => {
                for run in (0..vector.entry_count()).filter(|run| !self.may_contain(vector.get_entry(*run))) {
                    let start = run.checked_sub(1).map_or(0, |previous| vector.get_run_end(previous));
                    let run_rows = RowMask::with_first_rows(vector.get_run_end(run))
                        .difference(&RowMask::with_first_rows(start));
                    *mask = mask.difference(&run_rows);
                }
            }
            IntegerLayout::Dictionary => {
                // A vector's dictionary has at most 256 entries.
                let mut matching_codes = [0; 4];
                for code in 0..vector.entry_count() {
                    set_bit_if(&mut matching_codes, code, self.may_contain(vector.get_entry(code)));
                }
                filter_blocks(vector, mask, |codes, block_mask| {
                    filter_by_bitmap(codes, 0, 255, &matching_codes, block_mask);
                });
            }
            IntegerLayout::BitPacked if vector.encoding.bit_width() > 32 => {
                let mut buffer = [0; VECTOR_ROWS];
                let values = vector.decode_all_rows(&mut buffer);
                mask.retain(|row| self.may_contain(values[row]));
            }
            IntegerLayout::BitPacked if ranges.len() <= MAX_COMPARED_RANGES => {
                // Clamp each range to the vector's bounds, and make it relative to the minimum.
                let mut spans = [(0, 0); MAX_COMPARED_RANGES];
                for (span, (low, high)) in spans.iter_mut().zip(ranges) {
                    let (low, high) = (min.max(*low), max.min(*high));
                    *span = (low.abs_diff(min) as u32, high.abs_diff(low) as u32);
                }
                filter_blocks(vector, mask, |lanes, block_mask| {
                    filter_by_spans(lanes, &spans[..ranges.len()], block_mask);
                });
            }
            IntegerLayout::BitPacked => match self.lookup_table() {
                // The SIMD kernel tests every row of a block, so it is faster only for a dense mask.
                LookupTable::Dense { min: set_min, sentinel_index, bitmap }
                    if mask.count_rows() > VECTOR_ROWS / 8 =>
                {
                    filter_blocks(vector, mask, |lanes, block_mask| {
                        filter_by_bitmap(
                            lanes,
                            min.wrapping_sub(*set_min),
                            *sentinel_index,
                            bitmap,
                            block_mask,
                        );
                    });
                }
                _ => filter_blocks(vector, mask, |lanes, block_mask| {
                    let mut rows = RowMask::default();
                    rows.0[..BLOCK_WORDS].copy_from_slice(block_mask);
                    rows.retain(|row| self.may_contain(min.wrapping_add(lanes[row].into())));
                    block_mask.copy_from_slice(&rows.0[..BLOCK_WORDS]);
                }),
            },
        }
    }

    fn find_overlapping_ranges(&self, min: i64, max: i64) -> &[(i64, i64)] {
        let candidates = &self.ranges[self.ranges.partition_point(|(_, high)| *high < min)..];
        &candidates[..candidates.partition_point(|(low, _)| *low <= max)]
    }

    fn lookup_table(&self) -> &LookupTable {
        self.lookup_table.get_or_init(|| LookupTable::new(&self.ranges))
    }
}

impl LookupTable {
    /// `ranges` must not be empty.
    fn new(ranges: &[(i64, i64)]) -> Self {
        let members = ranges.iter().flat_map(|(low, high)| *low..=*high);
        let member_count = ranges
            .iter()
            .fold(0u64, |count, (low, high)| count.saturating_add(high.abs_diff(*low)).saturating_add(1));
        let (min, max) = (ranges[0].0, ranges[ranges.len() - 1].1);
        if max.abs_diff(min) < MAX_DENSE_SPAN {
            let sentinel_index = max.abs_diff(min) + 1;
            let mut bitmap = vec![0; sentinel_index as usize / 64 + 1];
            members.for_each(|member| set_bit_if(&mut bitmap, (member - min) as usize, true));
            Self::Dense { min, sentinel_index, bitmap }
        } else if member_count <= ranges.len() as u64 * MAX_HASHED_MEMBERS_PER_RANGE {
            let bit_count = (member_count * HASHED_BITS_PER_MEMBER).next_power_of_two().max(MIN_HASHED_BITS);
            let (shift, mut bitmap) = (64 - bit_count.ilog2(), vec![0; bit_count as usize / 64]);
            members.for_each(|member| set_bit_if(&mut bitmap, hash_value(member, shift), true));
            Self::Hashed { shift, bitmap }
        } else {
            Self::BinarySearch
        }
    }
}
