//! Searches all strings of a vector in one pass, which avoids the setup of a search for each row.

use std::ops::Range;

use memchr::memmem::Finder;

use super::decode_utf8;
use crate::expression::values::{Values, to_range};
use crate::selection::RowMask;
use crate::simd::multiversioned;

/// Strings are processed as one buffer if they make up at least this fraction of it.
const MIN_DENSITY_DIVISOR: usize = 3;

/// Returns the range of the arena that holds the strings of `rows`, if they are in ascending order and
/// the gaps between them are small.
pub(super) fn find_dense_span(values: &Values, rows: RowMask) -> Option<Range<usize>> {
    let start = to_range(values.slots[rows.iterate_rows().next()?]).start;
    let (mut end, mut total_bytes, mut is_ascending) = (start, 0, true);
    rows.for_each(|row| {
        let range = to_range(values.slots[row]);
        is_ascending &= range.start >= end;
        total_bytes += range.end - range.start;
        end = range.end;
    });
    (is_ascending && total_bytes * MIN_DENSITY_DIVISOR >= end - start).then_some(start..end)
}

/// Returns the `rows` in whose string a match starts, with at least `min_match_bytes` from there to the
/// string's end. `find` returns the offset of the first match in a buffer.
#[inline]
pub(super) fn find_rows(
    values: &Values,
    rows: RowMask,
    arena: &[u8],
    min_match_bytes: usize,
    find: impl Fn(&[u8]) -> Option<usize>,
) -> RowMask {
    let Some(span) = find_dense_span(values, rows) else {
        return rows.select_rows(|row| find(values.get_string(row, arena)).is_some());
    };
    let find_from =
        |start: usize| find(&arena[start..span.end]).map_or(span.end + 1, |offset| start + offset);
    let mut match_start = find_from(span.start);
    if match_start > span.end {
        return RowMask::default();
    }
    rows.select_rows(|row| {
        let range = to_range(values.slots[row]);
        if match_start < range.start {
            match_start = find_from(range.start);
        }
        match_start + min_match_bytes <= range.end
    })
}

/// Returns the `rows` whose string contains the needle of `finder`.
pub(in crate::expression) fn find_substring_rows(
    finder: &Finder<'_>,
    values: &Values,
    rows: RowMask,
    arena: &[u8],
) -> RowMask {
    find_rows(values, rows, arena, finder.needle().len(), |haystack| finder.find(haystack))
}

pub(super) fn find_non_ascii_rows(values: &Values, rows: RowMask, arena: &[u8]) -> RowMask {
    find_rows(values, rows, arena, 1, find_non_ascii)
}

/// Returns the `rows` whose string is not valid UTF-8.
pub(super) fn find_invalid_rows(values: &Values, rows: RowMask, arena: &[u8]) -> RowMask {
    find_non_ascii_rows(values, rows, arena)
        .select_rows(|row| decode_utf8(values.get_string(row, arena)).is_err())
}

multiversioned! {
    fn find_non_ascii(bytes: &[u8]) -> Option<usize> {
        let is_ascii = |block: &&[u8; 128]| block.iter().fold(0, |union, byte| union | byte) < 0x80;
        let start = bytes.as_chunks().0.iter().take_while(is_ascii).count() * 128;
        let remainder = &bytes[start..bytes.len().min(start + 128)];
        if remainder.is_ascii() {
            return None;
        }
        remainder.iter().position(|byte| !byte.is_ascii()).map(|offset| start + offset)
    }
}
