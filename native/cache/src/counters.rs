//! The read counters of one open file, and of a whole catalog.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use enum_map::{Enum, EnumMap};
use strum::IntoStaticStr;

/// Readers are distributed over this many copies of a catalog's counters, to avoid contention on hits.
const STRIPE_COUNT: usize = 64;

/// Each counter converts to the metric name that users see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Counter {
    /// Reads that were served entirely from the cache.
    Hits,
    /// Reads that fetched from the source.
    Misses,
    MemoryReadBytes,
    DiskReadBytes,
    /// Bytes that were fetched for misses.
    RemoteReadBytes,
    /// Bytes that were fetched by reads that bypass the cache.
    BypassedReadBytes,
    /// The part of [`Self::RemoteReadBytes`] that the policy or a quota did not admit.
    #[strum(serialize = "unkept_bytes")]
    NotAdmittedBytes,
    /// Open files whose version in storage differed from the listed version.
    ChangedFiles,
    /// One-byte remote reads that checked a query's permission to read a file.
    #[strum(serialize = "access_proofs")]
    AccessChecks,
    /// Open files whose tail was cached at the first request for it.
    FooterHits,
    FooterMisses,
    /// Splits that ended without a read, because no row group starts in them.
    EmptySplits,
    /// Row groups, or batches of small row groups, that were served from decoded columns.
    ColumnHits,
    /// Parts of splits that were eligible for decoded columns, but were decoded by the engine.
    ColumnMisses,
    ColumnFills,
    /// Splits that were served from their fragment, which is a cached filtered split result.
    FragmentHits,
    FragmentFills,
    /// Lookups that found the cached outcomes of one conjunct in one chunk.
    ConditionHits,
    ConditionFills,
    /// Lookups that found the cached values of one subexpression in one chunk.
    SubexpressionHits,
    SubexpressionFills,
    /// The stored size of the columns and fragments that were served.
    DecodedReadBytes,
    /// The stored size of the columns and fragments that were filled.
    DecodedFillBytes,
    /// The file bytes that the engine would have read in place of the served columns and fragments.
    DecodedSavedBytes,
    /// Fetches from the source, both for misses and for reads that bypass the cache.
    RemoteReads,
    /// The total duration of [`Self::RemoteReads`].
    RemoteReadMicros,
    /// Fetches that are so small that their duration is the fixed latency of any fetch.
    SmallRemoteReads,
    /// The total duration of [`Self::SmallRemoteReads`].
    SmallRemoteReadMicros,
}

#[derive(Default)]
pub(crate) struct Counters(EnumMap<Counter, AtomicU64>);

impl Counters {
    pub(crate) fn add(&self, counter: Counter, amount: u64) {
        self.0[counter].fetch_add(amount, Relaxed);
    }

    pub(crate) fn get(&self, counter: Counter) -> u64 {
        self.0[counter].load(Relaxed)
    }

    /// Returns the stored size of the file ranges, columns and fragments that were served.
    pub(crate) fn served_bytes(&self) -> u64 {
        self.range_hit_bytes() + self.get(Counter::DecodedReadBytes)
    }

    /// Returns the file bytes that hits in any layer saved from being fetched.
    pub(crate) fn saved_bytes(&self) -> u64 {
        self.range_hit_bytes() + self.get(Counter::DecodedSavedBytes)
    }

    pub(crate) fn fetched_bytes(&self) -> u64 {
        self.get(Counter::RemoteReadBytes) + self.get(Counter::BypassedReadBytes)
    }

    /// Adds the values of `other` to these counters, and resets `other` to zero.
    pub(crate) fn take_values_from(&self, other: &Self) {
        for (counter, value) in &other.0 {
            self.add(counter, value.swap(0, Relaxed));
        }
    }

    fn range_hit_bytes(&self) -> u64 {
        self.get(Counter::MemoryReadBytes) + self.get(Counter::DiskReadBytes)
    }
}

/// The counters of a catalog. The value of a counter is its sum over all stripes.
pub(crate) struct StripedCounters {
    stripes: [CachePadded<Counters>; STRIPE_COUNT],
    reader_count: AtomicUsize,
}

impl Default for StripedCounters {
    fn default() -> Self {
        Self { stripes: std::array::from_fn(|_| CachePadded::default()), reader_count: AtomicUsize::new(0) }
    }
}

impl StripedCounters {
    /// Returns the stripe index for a new reader, in round-robin order.
    pub(crate) fn assign_stripe(&self) -> usize {
        self.reader_count.fetch_add(1, Relaxed) % STRIPE_COUNT
    }

    pub(crate) fn add(&self, stripe_index: usize, counter: Counter, amount: u64) {
        self.stripes[stripe_index].add(counter, amount);
    }

    pub(crate) fn sum_stripes(&self) -> EnumMap<Counter, u64> {
        EnumMap::from_fn(|counter| self.stripes.iter().map(|stripe| stripe.get(counter)).sum())
    }
}
