//! Computes the CRC-32C of several chunks in parallel.
//!
//! The x86 `crc32` instruction has a latency of three cycles and a throughput of one per cycle.
//! Interleaving three chunks saturates it. A library that processes one chunk at a time must split
//! that chunk and combine the partial results instead.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "the instruction is detected at run time"))]

use crc_fast::crc32_iscsi;

use super::format::CHUNK_BYTES;

pub(super) const LANE_COUNT: usize = 3;

pub(super) fn compute_crcs(chunks: [&[u8; CHUNK_BYTES]; LANE_COUNT]) -> [u32; LANE_COUNT] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sse4.2") {
        // SAFETY: SSE 4.2, the only feature that the function requires, was detected above.
        return unsafe { compute_crcs_interleaved(chunks) };
    }
    chunks.map(|chunk| crc32_iscsi(chunk))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "sse4.2")]
fn compute_crcs_interleaved(chunks: [&[u8; CHUNK_BYTES]; LANE_COUNT]) -> [u32; LANE_COUNT] {
    let mut crcs = [u64::from(u32::MAX); LANE_COUNT];
    for word_index in 0..CHUNK_BYTES / 8 {
        for (crc, chunk) in crcs.iter_mut().zip(chunks) {
            *crc =
                std::arch::x86_64::_mm_crc32_u64(*crc, u64::from_le_bytes(chunk.as_chunks().0[word_index]));
        }
    }
    crcs.map(|crc| !(crc as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_crc_matches_the_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let chunks: [[u8; CHUNK_BYTES]; LANE_COUNT] =
            std::array::from_fn(|_| std::array::from_fn(|_| random.u8(..)));
        assert_eq!(compute_crcs(chunks.each_ref()), chunks.map(|chunk| crc32_iscsi(&chunk)));
    }
}
