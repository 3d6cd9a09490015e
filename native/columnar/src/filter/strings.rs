//! Sets of byte strings, in lexicographic order of unsigned bytes.

use std::ops::{Bound, RangeBounds};

use super::needles::AffixSet;
use crate::chunk::get_string_prefix;
use crate::schema::ValueRange;

pub(super) struct StringSet {
    /// Sorted, and not overlapping.
    ranges: Vec<StringRange>,
    /// `None` unless the set is a short list of single values.
    affixes: Option<Box<AffixSet>>,
}

struct StringRange {
    low: Bound<Box<[u8]>>,
    high: Bound<Box<[u8]>>,
    /// The prefix of every member is in `min_prefix..=max_prefix`.
    min_prefix: i64,
    max_prefix: i64,
}

impl StringSet {
    pub(super) fn new(ranges: &[ValueRange<'_>]) -> Self {
        let get_prefix = |bound: Bound<&[u8]>| match bound {
            Bound::Included(string) | Bound::Excluded(string) => Some(get_string_prefix(string)),
            Bound::Unbounded => None,
        };
        let copy_range = |&(low, high): &ValueRange<'_>| StringRange {
            low: low.map(Box::from),
            high: high.map(Box::from),
            min_prefix: get_prefix(low).unwrap_or(i64::MIN),
            max_prefix: get_prefix(high).unwrap_or(i64::MAX),
        };
        let values = ranges.iter().map(|range| match *range {
            (Bound::Included(low), Bound::Included(high)) if low == high => Some(low),
            _ => None,
        });
        let affixes = values.collect::<Option<Vec<_>>>().and_then(|values| AffixSet::from_values(&values));
        Self { ranges: ranges.iter().map(copy_range).collect(), affixes }
    }

    pub(super) fn affixes(&self) -> Option<&AffixSet> {
        self.affixes.as_deref()
    }

    pub(super) fn contains(&self, string: &[u8]) -> bool {
        let prefix = get_string_prefix(string);
        let candidates = self.find_overlapping_ranges(prefix, prefix);
        let ends_before_string = |range: &StringRange| {
            !RangeBounds::<[u8]>::contains(&(Bound::Unbounded, borrow_bound(&range.high)), string)
        };
        candidates.get(candidates.partition_point(ends_before_string)).is_some_and(|range| {
            RangeBounds::<[u8]>::contains(&(borrow_bound(&range.low), Bound::Unbounded), string)
        })
    }

    /// Tests all strings whose prefix is in `min_prefix..=max_prefix`. Returns `Some(true)` if all are
    /// members, `Some(false)` if none is, and `None` if the prefixes do not decide it.
    pub(super) fn test_prefix_bounds(&self, (min_prefix, max_prefix): (i64, i64)) -> Option<bool> {
        match self.find_overlapping_ranges(min_prefix, max_prefix) {
            [] => Some(false),
            [range]
                if (range.low == Bound::Unbounded || range.min_prefix < min_prefix)
                    && (range.high == Bound::Unbounded || max_prefix < range.max_prefix) =>
            {
                Some(true)
            }
            _ => None,
        }
    }

    fn find_overlapping_ranges(&self, min_prefix: i64, max_prefix: i64) -> &[StringRange] {
        let candidates = &self.ranges[self.ranges.partition_point(|range| range.max_prefix < min_prefix)..];
        &candidates[..candidates.partition_point(|range| range.min_prefix <= max_prefix)]
    }
}

fn borrow_bound(bound: &Bound<Box<[u8]>>) -> Bound<&[u8]> {
    bound.as_ref().map(|string| &**string)
}
