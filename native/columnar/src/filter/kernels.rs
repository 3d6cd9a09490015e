//! SIMD kernels that filter one unpacked block of a vector.

use crate::encoding::integers::{BLOCK_ROWS, EncodedIntegers};
use crate::selection::{RowMask, get_bit};
use crate::simd::multiversioned;

pub(super) const BLOCK_WORDS: usize = BLOCK_ROWS / 64;

/// The unpacked values of one block.
pub(super) type BlockLanes = [u32; BLOCK_ROWS];

/// The part of a [`RowMask`] that covers one block.
pub(super) type BlockMask = [u64; BLOCK_WORDS];

/// Unpacks each block of `vector` that has a row in `mask`, and calls `filter_block` to clear the
/// rows that do not match.
pub(super) fn filter_blocks(
    vector: EncodedIntegers<'_>,
    mask: &mut RowMask,
    filter_block: impl Fn(&BlockLanes, &mut BlockMask),
) {
    let (plane, mut lanes) = (vector.low_plane(), [0; BLOCK_ROWS]);
    for (block_index, block_mask) in mask.0.as_chunks_mut().0.iter_mut().enumerate() {
        if *block_mask != [0; BLOCK_WORDS] {
            plane.unpack_block(block_index, &mut lanes);
            filter_block(&lanes, block_mask);
        }
    }
}

/// Returns a word with the result of `predicate` for each of 64 lanes. It computes two 32-bit halves,
/// because the loop vectorizes better when the accumulator is as wide as a lane.
#[inline(always)]
fn test_lanes(lanes: &[u32; 64], predicate: impl Fn(u32) -> bool) -> u64 {
    let test_half = |lanes: &[u32]| {
        lanes.iter().enumerate().fold(0u32, |bits, (row, lane)| bits | u32::from(predicate(*lane)) << row)
    };
    u64::from(test_half(&lanes[..32])) | u64::from(test_half(&lanes[32..])) << 32
}

multiversioned! {
    /// Retains the rows whose lane is in `start..=start + length` for some `(start, length)` of `spans`.
    pub(super) fn filter_by_spans(lanes: &BlockLanes, spans: &[(u32, u32)], mask: &mut BlockMask) {
        for (word, lanes) in mask.iter_mut().zip(lanes.as_chunks().0) {
            let mut matches = 0;
            for &(start, length) in spans {
                matches |= test_lanes(lanes, |lane| lane.wrapping_sub(start) <= length);
            }
            *word &= matches;
        }
    }
}

multiversioned! {
    /// Retains the rows for which bit `base + lane` of `bitmap` is set. An index that is negative or
    /// above `max_index` is replaced with `max_index`.
    pub(super) fn filter_by_bitmap(
        lanes: &BlockLanes,
        base: i64,
        max_index: u64,
        bitmap: &[u64],
        mask: &mut BlockMask,
    ) {
        for (word, lanes) in mask.iter_mut().zip(lanes.as_chunks().0) {
            *word &= test_lanes(lanes, |lane| {
                get_bit(bitmap, (base.wrapping_add(lane.into()) as u64).min(max_index) as usize)
            });
        }
    }
}
