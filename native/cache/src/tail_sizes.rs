//! Estimates the size of a file's tail, so that even a large tail is fetched in one remote read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use nearside_common::TableKey;
use nearside_footer::MAX_TAIL_BYTES;

/// Tables are hashed to this many slots. A collision only makes the estimates less accurate.
const SLOT_COUNT: usize = 1024;

/// For a table's first file, the estimate is the file size divided by this number.
const INITIAL_ESTIMATE_DIVISOR: u64 = 32;
const MAX_INITIAL_ESTIMATE_BYTES: u64 = 1 << 20;

/// A tail grows with the number of row groups, so a sample is scaled by file size. This limit on the factor
/// bounds the bytes that are wasted if the sample is from a much smaller file.
const MAX_SCALE_FACTOR: u64 = 4;

/// Each slot is zero or holds the latest sample of a table: the tail size in bytes in the upper 32 bits,
/// and the file size in KiB in the lower 32 bits.
pub(crate) struct TailSizeEstimator(Box<[AtomicU64; SLOT_COUNT]>);

impl Default for TailSizeEstimator {
    fn default() -> Self {
        Self(Box::new([const { AtomicU64::new(0) }; SLOT_COUNT]))
    }
}

impl TailSizeEstimator {
    pub(crate) fn record_sample(&self, table: TableKey, tail_bytes: u64, file_bytes: u64) {
        let file_kibibytes = (file_bytes >> 10).clamp(1, u32::MAX.into());
        self.get_slot(table).store(tail_bytes.min(MAX_TAIL_BYTES) << 32 | file_kibibytes, Relaxed);
    }

    /// Returns the number of bytes to fetch for the tail of a file of `file_bytes` in `table`. An estimate
    /// from a sample includes a margin of 25%.
    pub(crate) fn estimate_tail_bytes(&self, table: TableKey, file_bytes: u64) -> u64 {
        match self.get_slot(table).load(Relaxed) {
            0 => (file_bytes / INITIAL_ESTIMATE_DIVISOR).min(MAX_INITIAL_ESTIMATE_BYTES),
            sample => {
                let (sample_tail_bytes, sample_file_bytes) = (sample >> 32, u64::from(sample as u32) << 10);
                let scaled_bytes = (sample_tail_bytes.saturating_mul(file_bytes) / sample_file_bytes)
                    .clamp(sample_tail_bytes, sample_tail_bytes * MAX_SCALE_FACTOR);
                (scaled_bytes + scaled_bytes / 4).min(MAX_TAIL_BYTES).min(file_bytes)
            }
        }
    }

    fn get_slot(&self, table: TableKey) -> &AtomicU64 {
        &self.0[table.0 as usize % SLOT_COUNT]
    }
}
