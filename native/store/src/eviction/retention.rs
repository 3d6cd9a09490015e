//! The rules that purge data regardless of free space: TTLs, invalidations and purge filters.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nearside_common::{Epoch, TableKey, Timestamp};
use parking_lot::RwLock;

use crate::EntryMetadata;

/// The minimum TTL of a namespace that has not been configured since start-up. If a configured
/// namespace has a longer TTL, that TTL applies instead.
const UNKNOWN_NAMESPACE_TTL: Duration = Duration::from_hours(7 * 24);

/// Queries that started before an invalidation can fill entries with the old epoch for this long. A
/// later fill with an old epoch comes from a coordinator that has lost its state, and is current data.
const STALE_FILL_PERIOD: Duration = Duration::from_hours(1);

const SWEEPS_PER_TTL: u32 = 16;
const MAX_SWEEP_INTERVAL: Duration = Duration::from_mins(1);

/// The purge rules of all namespaces of a node.
#[derive(Default)]
pub struct Retention {
    namespaces: RwLock<HashMap<Box<str>, NamespaceRules>>,
    version: AtomicU64,
}

struct NamespaceRules {
    ttl: Duration,
    /// The epoch of the latest invalidation of each group of entries.
    invalidations: HashMap<TableKey, Epoch>,
    purge_filter: Option<Arc<dyn PurgeFilter>>,
}

/// Selects entries to purge by criteria that a group key cannot express.
pub trait PurgeFilter: Send + Sync {
    fn must_purge(&self, metadata: &EntryMetadata) -> bool;
}

impl Retention {
    /// Each namespace retains at least this many of its most recent invalidations.
    pub const MAX_INVALIDATIONS: usize = 16 << 10;

    /// Sets the TTL of `namespace`, and registers the namespace if it is new.
    pub fn set_ttl(&self, namespace: &str, ttl: Duration) {
        let mut namespaces = self.namespaces.write();
        namespaces
            .entry(namespace.into())
            .or_insert_with(|| NamespaceRules { ttl, invalidations: HashMap::new(), purge_filter: None })
            .ttl = ttl;
        self.version.fetch_add(1, Relaxed);
    }

    /// Replaces the purge filter of `namespace`. Does nothing if the namespace has no TTL.
    pub fn set_purge_filter(&self, namespace: &str, filter: Arc<dyn PurgeFilter>) {
        if let Some(rules) = self.namespaces.write().get_mut(namespace) {
            rules.purge_filter = Some(filter);
            self.version.fetch_add(1, Relaxed);
        }
    }

    /// Marks for purging the entries of the group `key` whose epoch is less than `epoch`. Calls are
    /// idempotent and commutative. Does nothing if `namespace` has no TTL.
    pub fn record_invalidation(&self, namespace: &str, key: TableKey, epoch: Epoch) {
        let is_newer =
            |rules: &NamespaceRules| rules.invalidations.get(&key).is_none_or(|latest| *latest < epoch);
        if !self.namespaces.read().get(namespace).is_some_and(is_newer) {
            return;
        }
        if let Some(NamespaceRules { invalidations, .. }) =
            self.namespaces.write().get_mut(namespace).filter(|rules| is_newer(rules))
        {
            invalidations.insert(key, epoch);
            // Old invalidations are removed in batches, so that a call takes amortized constant time.
            if invalidations.len() > Self::MAX_INVALIDATIONS + Self::MAX_INVALIDATIONS / 4 {
                let mut epochs: Vec<_> = invalidations.values().copied().collect();
                let min_epoch = *epochs.select_nth_unstable(invalidations.len() - Self::MAX_INVALIDATIONS).1;
                invalidations.retain(|_, epoch| *epoch >= min_epoch);
            }
            self.version.fetch_add(1, Relaxed);
        }
    }

    /// Returns a counter that increases whenever a rule changes.
    pub(super) fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Returns the interval at which a tier must check for expired data.
    pub(super) fn sweep_interval(&self) -> Duration {
        let min_ttl = self.namespaces.read().values().map(|rules| rules.ttl).min();
        (min_ttl.unwrap_or(UNKNOWN_NAMESPACE_TTL) / SWEEPS_PER_TTL).min(MAX_SWEEP_INTERVAL)
    }

    /// Returns whether an entry has expired, has been invalidated, or matches the purge filter.
    pub(crate) fn must_purge(&self, metadata: &EntryMetadata, filled_at: Timestamp, now: Timestamp) -> bool {
        self.find_ttl(metadata, filled_at).is_none_or(|ttl| filled_at.saturating_add(ttl) <= now)
    }

    /// Returns whether an entry should be relocated out of a segment that is being purged. Entries in
    /// the last eighth of their TTL are not, or a disk could rewrite the same bytes at every sweep.
    pub(crate) fn should_rewrite(
        &self,
        metadata: &EntryMetadata,
        filled_at: Timestamp,
        now: Timestamp,
    ) -> bool {
        self.find_ttl(metadata, filled_at).is_some_and(|ttl| filled_at.saturating_add(ttl - ttl / 8) > now)
    }

    /// Returns the TTL of an entry, or `None` if it has been invalidated or matches the purge filter.
    fn find_ttl(&self, metadata: &EntryMetadata, filled_at: Timestamp) -> Option<Duration> {
        let namespaces = self.namespaces.read();
        let Some(rules) = namespaces.get(&metadata.namespace) else {
            return Some(
                namespaces.values().map(|rules| rules.ttl).fold(UNKNOWN_NAMESPACE_TTL, Duration::max),
            );
        };
        let invalidates_entry = |epoch: &Epoch| {
            metadata.epoch < *epoch && filled_at < epoch.start_time().saturating_add(STALE_FILL_PERIOD)
        };
        let is_invalidated = !rules.invalidations.is_empty()
            && metadata
                .group_keys()
                .iter()
                .filter_map(|key| rules.invalidations.get(key))
                .any(invalidates_entry);
        let is_purged =
            is_invalidated || rules.purge_filter.as_ref().is_some_and(|filter| filter.must_purge(metadata));
        (!is_purged).then_some(rules.ttl)
    }
}
