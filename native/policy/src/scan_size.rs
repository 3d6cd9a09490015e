//! Estimates the size of a scan, and limits the admission of large and unusual scans.

use nearside_common::TableKey;
use quick_cache::sync::Cache;

use crate::Decision;

const MAX_TRACKED_TABLES: usize = 4096;
const SCANS_PER_TABLE: usize = 16;

/// The number of recorded scans that a table needs before a scan can be classified as unusual.
const MIN_RECORDED_SCANS: usize = 10;
/// A size is usual if at least this many of the recorded scans have reached it.
const MIN_USUAL_SCANS: usize = 3;
/// A scan is unusual if it exceeds the largest usual size by this factor.
const UNUSUAL_SCAN_FACTOR: f32 = 10.0;

/// The total split bytes of each table's most recent scans, newest first. An unused slot is zero.
pub struct ScanSizeHistory(Cache<TableKey, [f32; SCANS_PER_TABLE]>);

impl Default for ScanSizeHistory {
    fn default() -> Self {
        Self(Cache::new(MAX_TRACKED_TABLES))
    }
}

impl ScanSizeHistory {
    /// Records a completed scan. A scan of zero bytes is ignored.
    pub fn record_scan(&self, table: TableKey, bytes: u64) {
        if bytes > 0 {
            let mut sizes = self.0.get(&table).unwrap_or_default();
            sizes.rotate_right(1);
            sizes[0] = bytes as f32;
            self.0.insert(table, sizes);
        }
    }

    pub fn contains_table(&self, table: TableKey) -> bool {
        self.0.contains_key(&table)
    }

    /// Returns the size in bytes above which a scan of `table` is unusual, or `None` if too few of its
    /// scans are recorded.
    pub fn get_unusual_scan_threshold(&self, table: TableKey) -> Option<u64> {
        let mut sizes = self.0.get(&table).filter(|sizes| sizes[MIN_RECORDED_SCANS - 1] > 0.0)?;
        sizes.sort_unstable_by(|left, right| right.total_cmp(left));
        Some((sizes[MIN_USUAL_SCANS - 1] * UNUSUAL_SCAN_FACTOR) as u64)
    }
}

/// The bytes that a scan reads, divided by the capacity of the cache.
#[derive(Clone, Copy, Debug)]
pub struct CapacityFraction(pub f64);

impl CapacityFraction {
    const MAX_NEGLIGIBLE: f64 = 0.01;
    const LARGE_SCAN_THRESHOLD: f64 = 0.5;
    const MAX_IMMEDIATE_FILL: f64 = 0.75;

    /// Returns whether the scan is too small to evict a significant amount of other data.
    pub fn is_negligible(self) -> bool {
        self.0 <= Self::MAX_NEGLIGIBLE
    }

    /// Returns whether the scan is small enough for its decoded columns to be cached on the first read.
    pub fn allows_immediate_fill(self) -> bool {
        self.0 <= Self::MAX_IMMEDIATE_FILL
    }

    /// Returns [`Decision::LargeScan`] or [`Decision::UnusualScan`] if admitting the scan would evict
    /// too much other data, and otherwise `decision`. The limit does not apply to data that a rule, a
    /// tag, the session or the advisor has selected.
    pub fn apply_size_limit(self, decision: Decision, is_unusual_scan: bool) -> Decision {
        let is_large_scan = self.0 > Self::LARGE_SCAN_THRESHOLD;
        match decision {
            _ if is_large_scan && (decision == Decision::Default || decision.is_unadvised()) => {
                Decision::LargeScan
            }
            Decision::Default if is_unusual_scan && !self.is_negligible() => Decision::UnusualScan,
            decision => decision,
        }
    }
}

/// The inputs for estimating a scan's total split bytes. Splits are enumerated in batches, so the exact
/// size is known only after the last batch. An unknown value is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanSize {
    pub expected_bytes: u64,
    pub expected_partition_count: u64,
    pub seen_bytes: u64,
    pub seen_partition_count: u64,
}

impl ScanSize {
    /// Extrapolates `seen_bytes` to all expected partitions. The result is at least `expected_bytes`.
    pub fn estimate_bytes(&self) -> u64 {
        let factor = self.expected_partition_count as f64 / self.seen_partition_count.max(1) as f64;
        ((self.seen_bytes as f64 * factor.max(1.0)) as u64).max(self.expected_bytes)
    }
}
