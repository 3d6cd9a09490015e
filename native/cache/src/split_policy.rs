//! The coordinator's cache policy for a split, and the admission that a worker derives from it.

use std::time::SystemTime;

use nearside_common::Timestamp;
use nearside_policy::{CapacityFraction, Decision};

use crate::{Cache, Counter, FileReader};

const MAX_PROJECTION_COUNT: usize = 4096;

/// Each completed split multiplies the totals of the earlier splits by this factor.
const DECAY_FACTOR: f64 = 0.875;

/// The coordinator's decision for a split. Sizes are per unit of worker weight, because only the
/// coordinator knows the total weight of the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SplitCachePolicy {
    pub decision: Decision,
    pub is_memory_only: bool,
    /// The quota of the split's table.
    pub quota_bytes: Option<u64>,
    /// The time at which the split's partition leaves its rule's window and becomes the first to be evicted.
    pub window_end: Option<SystemTime>,
    /// The estimated total size of the splits of the scan.
    pub scan_bytes: u64,
    /// Whether the scan is much larger than the recent scans of its table.
    pub is_unusual_scan: bool,
    /// A hash of the table and the projected columns.
    pub projection_hash: u64,
    /// The projected fraction of the table's columns. It is the estimate of the read ratio until a split
    /// with the same `projection_hash` has completed.
    pub column_fraction: f32,
}

impl SplitCachePolicy {
    /// Returns the policy for a split whose metadata this release cannot decode. The split bypasses the
    /// cache, so its epoch is not needed.
    pub fn for_other_release() -> Self {
        Self { decision: Decision::OtherRelease, ..Self::default() }
    }
}

/// A split that is about to run on this worker.
#[derive(Clone, Copy, Debug)]
pub struct WorkerSplitContext<'a> {
    pub schema: &'a str,
    pub table: &'a str,
    pub partition: &'a str,
    /// Whether the split's assignment allows this worker to admit its data.
    pub is_assigned_here: bool,
    /// The weight of this worker.
    pub weight: f64,
}

/// The worker's final decision for the files of a split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Admission {
    pub decision: Decision,
    pub is_memory_only: bool,
    /// Whether the split's columns are filled on the first read instead of the second.
    pub fills_immediately: bool,
    /// Whether the engine should call [`Cache::record_completed_split`] for the split.
    pub measures_read_ratio: bool,
}

/// Estimates, for each projection hash, the ratio of the bytes that a split reads to the split's size.
pub(crate) struct ReadRatioEstimator(quick_cache::sync::Cache<u64, DecayedTotals>);

#[derive(Clone, Copy, Default)]
struct DecayedTotals {
    read_bytes: f64,
    split_bytes: f64,
}

impl Default for ReadRatioEstimator {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::new(MAX_PROJECTION_COUNT))
    }
}

impl ReadRatioEstimator {
    fn get_ratio(&self, projection_hash: u64) -> Option<f64> {
        self.0.get(&projection_hash).map(|totals| totals.read_bytes / totals.split_bytes)
    }

    fn record_sample(&self, projection_hash: u64, read_bytes: u64, split_bytes: u64) {
        let previous = self.0.get(&projection_hash).unwrap_or_default();
        let totals = DecayedTotals {
            read_bytes: previous.read_bytes * DECAY_FACTOR + read_bytes as f64,
            split_bytes: previous.split_bytes * DECAY_FACTOR + split_bytes as f64,
        };
        self.0.insert(projection_hash, totals);
    }
}

impl Cache {
    /// Applies the quota and the window of `policy` to the split's table, and combines the coordinator's
    /// decision with the split's assignment and with this worker's capacity.
    pub fn decide_admission(&self, policy: &SplitCachePolicy, split: &WorkerSplitContext<'_>) -> Admission {
        let table = self.get_or_create_table(split.schema, split.table);
        table.set_quota(policy.quota_bytes.map(|bytes| (bytes as f64 * split.weight) as u64));
        if policy.decision.action().serves() {
            table.set_demotion_time(split.partition, policy.window_end.map(Timestamp::from));
        }
        // The fraction of the capacity that the scan would occupy if it read every column.
        let max_fraction =
            policy.scan_bytes as f64 * split.weight / self.get_capacity_bytes(policy.is_memory_only) as f64;
        let measures_read_ratio = !CapacityFraction(max_fraction).is_negligible();
        let read_ratio =
            if measures_read_ratio { self.read_ratios.get_ratio(policy.projection_hash) } else { None };
        let fraction = CapacityFraction(max_fraction * read_ratio.unwrap_or(policy.column_fraction.into()));
        let decision = if policy.decision.action().admits() && !split.is_assigned_here {
            Decision::OtherWorker
        } else {
            fraction.apply_size_limit(policy.decision, policy.is_unusual_scan)
        };
        let fills_immediately = matches!(decision, Decision::Requested | Decision::AdvisedPreload)
            && fraction.allows_immediate_fill();
        Admission { decision, is_memory_only: policy.is_memory_only, fills_immediately, measures_read_ratio }
    }

    /// Updates the read ratio of `projection_hash` after `reader` has read a split of `split_bytes` to its end.
    pub fn record_completed_split(&self, projection_hash: u64, reader: &FileReader, split_bytes: u64) {
        let counters = reader.raw_counters();
        // A fragment hit or a bypassed read does not show how much space the projected columns would need.
        if counters.get(Counter::FragmentHits) == 0 && !reader.is_bypassed() && split_bytes > 0 {
            let read_bytes = counters.served_bytes() + counters.fetched_bytes();
            self.read_ratios.record_sample(projection_hash, read_bytes, split_bytes);
        }
    }
}
