//! Records the activity of one reader in the counters of the reader, its table and its catalog.

use std::sync::Arc;
use std::time::Duration;

use nearside_policy::Decision;
use nearside_store::TableState;

use crate::counters::Counters;
use crate::{Cache, Counter, table_report};

/// A fetch of at most this size counts as one of the [`Counter::SmallRemoteReads`].
const MAX_SMALL_READ_BYTES: u64 = 256 << 10;

pub(super) struct FileMetrics {
    cache: Arc<Cache>,
    table: Arc<TableState>,
    counters: Counters,
    /// The stripe of the catalog's counters that this reader increments.
    stripe_index: usize,
}

impl FileMetrics {
    pub(super) fn new(cache: Arc<Cache>, table: Arc<TableState>) -> Self {
        Self { stripe_index: cache.counters.assign_stripe(), cache, table, counters: Counters::default() }
    }

    pub(super) fn counters(&self) -> &Counters {
        &self.counters
    }

    pub(super) fn increment_counter(&self, counter: Counter, amount: u64) {
        if amount > 0 {
            self.counters.add(counter, amount);
            self.cache.counters.add(self.stripe_index, counter, amount);
        }
    }

    pub(super) fn record_decision(&self, decision: Decision) {
        table_report::record_decision(&self.table, decision);
    }

    pub(super) fn record_remote_read(&self, bytes: u64, duration: Duration) {
        let micros = duration.as_micros() as u64;
        self.increment_counter(Counter::RemoteReads, 1);
        self.increment_counter(Counter::RemoteReadMicros, micros);
        if bytes <= MAX_SMALL_READ_BYTES {
            self.increment_counter(Counter::SmallRemoteReads, 1);
            self.increment_counter(Counter::SmallRemoteReadMicros, micros);
        }
    }

    /// Records `bytes` that were fetched without a cache lookup because of `decision`.
    pub(super) fn record_bypassed_bytes(&self, decision: Decision, bytes: u64) {
        self.increment_counter(Counter::BypassedReadBytes, bytes);
        table_report::record_bypassed_bytes(&self.table, decision, bytes);
    }

    /// Records `bytes` that were fetched for a miss and were not admitted because of `decision`.
    pub(super) fn record_not_admitted_bytes(&self, decision: Decision, bytes: u64) {
        self.increment_counter(Counter::NotAdmittedBytes, bytes);
        table_report::record_bypassed_bytes(&self.table, decision, bytes);
    }
}

impl Drop for FileMetrics {
    fn drop(&mut self) {
        table_report::record_reader_totals(&self.table, &self.counters);
    }
}
