//! Checks that a query may read a file, where storage does not grant the same access to every reader.
//!
//! A reader uses no cached bytes, and waits for no other reader's fetch, until storage has returned at
//! least one byte of the file to its query. The result lasts for the query, so a revoked permission takes
//! effect with the next query.

use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;
use nearside_common::{MemoryBudget, Reservation, hash_fields, memory_fractions};
use quick_cache::UnitWeighter;

use super::entries::FileEntries;
use super::metrics::FileMetrics;
use crate::{Cache, Counter, FileContext, Source};

/// The memory of one cached result, including its slot in the table.
const ENTRY_BYTES: u64 = 128;

/// The successful access checks of a catalog, keyed by a hash of the query and the file. It lets all splits
/// of a file share one check. If an entry is evicted, the check is repeated.
pub(crate) struct AccessCheckCache(
    quick_cache::sync::Cache<u128, Arc<Reservation>, UnitWeighter, foldhash::fast::RandomState>,
);

impl AccessCheckCache {
    pub(crate) fn new(budget: &MemoryBudget) -> Self {
        let capacity = budget.limit_for(memory_fractions::ACCESS_CHECKS) / ENTRY_BYTES;
        let (hasher, lifecycle) = Default::default();
        Self(quick_cache::sync::Cache::with(capacity as usize, capacity, UnitWeighter, hasher, lifecycle))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum AccessState {
    Unchecked,
    /// The check failed and is not repeated. A later successful fetch still changes the state to `Granted`.
    Denied,
    /// This state is final.
    Granted,
}

const _: () = assert!(AtomicCell::<AccessState>::is_lock_free());

/// The access state of one reader.
pub(super) struct AccessCheck {
    /// The key in the [`AccessCheckCache`]. It is unused if the initial state is `Granted`.
    cache_key: u128,
    state: AtomicCell<AccessState>,
}

impl AccessCheck {
    pub(super) fn new(entries: &FileEntries, file: &FileContext) -> Self {
        if !entries.cache().namespace.requires_access_check(file) {
            return Self { cache_key: 0, state: AtomicCell::new(AccessState::Granted) };
        }
        let object_id = u128::from(entries.file_object().id).to_le_bytes();
        let cache_key = hash_fields(&[file.query_id.as_bytes(), &object_id]);
        Self { cache_key, state: AtomicCell::new(AccessState::Unchecked) }
    }

    pub(super) fn is_granted(&self) -> bool {
        self.state.load() == AccessState::Granted
    }

    /// Returns whether the reader may use cached data. If neither this reader nor its query has a result
    /// yet, reads one byte from `source`.
    pub(super) fn ensure_access(
        &self,
        cache: &Cache,
        metrics: &FileMetrics,
        source: &mut impl Source,
    ) -> bool {
        if self.state.load() == AccessState::Unchecked {
            if cache.access_checks.0.get(&self.cache_key).is_some() {
                self.state.store(AccessState::Granted);
            } else {
                metrics.increment_counter(Counter::AccessChecks, 1);
                if source.check_access() {
                    self.record_successful_read(cache);
                } else {
                    _ = self.state.compare_exchange(AccessState::Unchecked, AccessState::Denied);
                }
            }
        }
        self.is_granted()
    }

    /// Grants access to this reader and its query, because storage has returned bytes of the file.
    pub(super) fn record_successful_read(&self, cache: &Cache) {
        if !self.is_granted() {
            self.state.store(AccessState::Granted);
            if let Some(reservation) = cache.memory().reserve(ENTRY_BYTES) {
                cache.access_checks.0.insert(self.cache_key, Arc::new(reservation));
            }
        }
    }
}
