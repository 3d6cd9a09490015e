//! The properties of a cluster that a plan depends on.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// The number of remote reads that is required to estimate a [`RemoteReadCost`].
const MIN_READ_COUNT: f64 = 10.0;

/// The cache capacity and the remote storage performance of a cluster.
///
/// History files store this type, so the order and the types of its fields must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterProfile {
    /// The total cache capacity of all workers, or zero if it is unknown.
    pub capacity_bytes: u64,
    /// `None` until enough remote reads have been measured.
    pub remote_cost: Option<RemoteReadCost>,
}

/// The throughput and the fixed latency of a read from remote storage.
///
/// History files store this type, so the order and the types of its fields must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteReadCost {
    pub bytes_per_second: NonZeroU64,
    pub micros_per_read: u64,
}

impl ClusterProfile {
    /// Replaces each unknown field with its value in `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        let capacity_bytes =
            if self.capacity_bytes > 0 { self.capacity_bytes } else { fallback.capacity_bytes };
        Self { capacity_bytes, remote_cost: self.remote_cost.or(fallback.remote_cost) }
    }
}

impl RemoteReadCost {
    /// The columns of `cache_nodes` whose sums are the argument of [`Self::from_counters`], in order.
    pub const COUNTER_NAMES: [&str; 6] = [
        "remote_read_bytes",
        "bypassed_read_bytes",
        "remote_reads",
        "remote_read_micros",
        "small_remote_reads",
        "small_remote_read_micros",
    ];

    /// The cost that is used until one is measured. It approximates one stream from an object store.
    pub(crate) const ASSUMED: Self =
        Self { bytes_per_second: NonZeroU64::new(80 << 20).unwrap(), micros_per_read: 20_000 };

    /// Estimates the latency as the mean duration of the small reads, and the throughput from the
    /// remaining read time. Returns `None` if there are too few reads.
    pub fn from_counters(counters: [u64; Self::COUNTER_NAMES.len()]) -> Option<Self> {
        let [missed_bytes, bypassed_bytes, read_count, read_micros, small_read_count, small_read_micros] =
            counters.map(|count| count as f64);
        let micros_per_read = small_read_micros / small_read_count.max(1.0);
        // If all reads are small, no time remains, so at least 10% is attributed to the transfer.
        let transfer_micros = (read_micros - read_count * micros_per_read).max(read_micros / 10.0).max(1.0);
        let bytes_per_second =
            NonZeroU64::new(((missed_bytes + bypassed_bytes) / transfer_micros * 1e6) as u64)?;
        (read_count >= MIN_READ_COUNT)
            .then_some(Self { bytes_per_second, micros_per_read: micros_per_read as u64 })
    }

    /// Returns the time that is needed to transfer `bytes` in `read_count` reads.
    pub(crate) fn estimate_seconds(self, bytes: f64, read_count: f64) -> f64 {
        bytes / self.bytes_per_second.get() as f64 + read_count * self.micros_per_read as f64 / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn throughput_and_latency_are_estimated_from_counters() {
        // 100 small reads and 50 reads of 10MB, with a latency of 5 ms and a throughput of 100MB/s.
        let cost =
            RemoteReadCost::from_counters([400_000_000, 100_000_000, 150, 5_750_000, 100, 500_000]).unwrap();
        assert_eq!((cost.bytes_per_second.get(), cost.micros_per_read), (100_000_000, 5000));
        assert_eq!(RemoteReadCost::from_counters([1000, 0, 2, 900, 2, 900]), None);
    }
}
