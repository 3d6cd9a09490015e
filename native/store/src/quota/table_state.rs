//! The usage and the limits of one table.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use enum_map::{Enum, EnumMap};
use nearside_common::{Reservation, Timestamp};
use parking_lot::{Mutex, RwLock};
use xxhash_rust::xxh3::xxh3_64;

use crate::{EntryKind, EntryMetadata};

const NO_QUOTA: u64 = u64::MAX;

/// When a table has more demotion times than this, the earlier half is discarded. The affected
/// partitions are then evicted in the normal order.
const MAX_DEMOTION_TIMES: usize = 4096;

/// After its quota rejects a fill, a table evicts the unused entries in this oldest fraction of its data.
const UNUSED_EVICTION_FRACTION: f64 = 0.125;
const UNUSED_EVICTION_INTERVAL: Duration = Duration::from_mins(1);
/// The time that the tiers have to bring a table within its quota before the request is repeated.
const FORCED_EVICTION_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub enum Tier {
    Memory,
    /// All disks of the node together.
    Disk,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum QuotaEvictionMode {
    /// Evicts only the selected entries whose frequency is zero.
    #[default]
    UnusedOnly,
    /// Evicts all selected entries.
    Forced,
}

/// A request that each tier evict the oldest `fraction` of its bytes of a table.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EvictionRequest {
    /// The registry's eviction version when the request was created.
    version: u64,
    created_at: Timestamp,
    pub(super) fraction: f64,
    pub(super) mode: QuotaEvictionMode,
}

/// The state of one table of one namespace on this node.
#[derive(Debug)]
pub struct TableState {
    pub namespace: Box<str>,
    pub schema: Box<str>,
    pub table: Box<str>,
    /// Per-table statistics of the store's callers. The store does not interpret them.
    pub counters: [AtomicU64; Self::COUNTER_COUNT],
    pub(super) usage_bytes: EnumMap<Tier, EnumMap<EntryKind, AtomicU64>>,
    /// Per-tier bitmask of the catalogs that exclude this table. The bit index is `catalog_id % 64`.
    pub(super) exclusion_masks: EnumMap<Tier, AtomicU64>,
    quota_bytes: AtomicU64,
    engine_quota_bytes: AtomicU64,
    /// True if the quota has rejected a fill since the latest eviction request.
    has_rejected_fill: AtomicBool,
    latest_eviction_request: Mutex<EvictionRequest>,
    /// The key is the hash of the partition name.
    demotion_times: RwLock<HashMap<u64, Timestamp, foldhash::fast::RandomState>>,
    _reservation: Option<Reservation>,
}

impl TableState {
    pub const COUNTER_COUNT: usize = 24;

    pub(super) fn new(namespace: &str, schema: &str, table: &str, reservation: Option<Reservation>) -> Self {
        Self {
            namespace: namespace.into(),
            schema: schema.into(),
            table: table.into(),
            counters: Default::default(),
            usage_bytes: EnumMap::default(),
            exclusion_masks: EnumMap::default(),
            quota_bytes: AtomicU64::new(NO_QUOTA),
            engine_quota_bytes: AtomicU64::new(NO_QUOTA),
            has_rejected_fill: AtomicBool::new(false),
            latest_eviction_request: Mutex::default(),
            demotion_times: RwLock::default(),
            _reservation: reservation,
        }
    }

    pub fn used_bytes(&self, tier: Tier, kind: EntryKind) -> u64 {
        self.usage_bytes[tier][kind].load(Relaxed)
    }

    /// Returns the size of the table's entries of all kinds in `tier`.
    pub fn total_bytes(&self, tier: Tier) -> u64 {
        self.usage_bytes[tier].values().map(|bytes| bytes.load(Relaxed)).sum()
    }

    /// Returns the effective quota in bytes: the lower of the values of [`Self::set_quota`] and
    /// [`Self::set_engine_quota`]. It applies to each [`Tier`] separately.
    pub fn quota(&self) -> Option<u64> {
        let quota_bytes = self.quota_bytes.load(Relaxed).min(self.engine_quota_bytes.load(Relaxed));
        (quota_bytes != NO_QUOTA).then_some(quota_bytes)
    }

    pub fn set_quota(&self, quota_bytes: Option<u64>) {
        self.quota_bytes.store(quota_bytes.unwrap_or(NO_QUOTA), Relaxed);
    }

    /// Sets the quota that results from the query engine's own cache settings.
    pub fn set_engine_quota(&self, quota_bytes: u64) {
        self.engine_quota_bytes.store(quota_bytes, Relaxed);
    }

    /// Returns whether `additional_bytes` fit within the quota in `tier`. If they do not, a later
    /// sweep evicts the table's oldest unused entries.
    pub fn check_quota(&self, tier: Tier, additional_bytes: u64) -> bool {
        let is_within_quota =
            self.quota().is_none_or(|quota| self.total_bytes(tier) + additional_bytes <= quota);
        if !is_within_quota {
            self.has_rejected_fill.store(true, Relaxed);
        }
        is_within_quota
    }

    /// Returns whether any catalog excludes the table from `tier`.
    pub fn is_excluded(&self, tier: Tier) -> bool {
        self.exclusion_masks[tier].load(Relaxed) != 0
    }

    /// Sets the time from which `partition` is evicted before all other data, or clears that time.
    pub fn set_demotion_time(&self, partition: &str, demotion_time: Option<Timestamp>) {
        let key = xxh3_64(partition.as_bytes());
        if self.demotion_times.read().get(&key).copied() == demotion_time {
            return;
        }
        let mut demotion_times = self.demotion_times.write();
        _ = match demotion_time {
            Some(time) => demotion_times.insert(key, time),
            None => demotion_times.remove(&key),
        };
        if demotion_times.len() > MAX_DEMOTION_TIMES {
            let mut times: Vec<_> = demotion_times.values().copied().collect();
            let median = *times.select_nth_unstable(MAX_DEMOTION_TIMES / 2).1;
            demotion_times.retain(|_, time| *time > median);
        }
    }

    /// Returns whether the partition in `metadata` has a demotion time at or before `now`.
    pub(crate) fn is_demoted(&self, metadata: &EntryMetadata, now: Timestamp) -> bool {
        let demotion_times = self.demotion_times.read();
        !demotion_times.is_empty()
            && demotion_times.get(&xxh3_64(metadata.partition.as_bytes())).is_some_and(|time| *time <= now)
    }

    /// Returns whether the table has an eviction request that is newer than `swept_version`.
    pub(crate) fn has_eviction_request(&self, swept_version: u64) -> bool {
        self.find_eviction_request(swept_version).is_some()
    }

    /// Returns the latest eviction request, if it is newer than `swept_version` and a quota is still set.
    pub(super) fn find_eviction_request(&self, swept_version: u64) -> Option<EvictionRequest> {
        self.quota()?;
        Some(*self.latest_eviction_request.lock()).filter(|request| request.version > swept_version)
    }

    /// Creates an eviction request if the table exceeds its quota or the quota has rejected a fill,
    /// unless the previous request is too recent. `allocate_version` supplies the request's version.
    pub(super) fn request_eviction_if_due(&self, now: Timestamp, allocate_version: impl FnOnce() -> u64) {
        let Some(quota_bytes) = self.quota() else { return };
        let mut request = self.latest_eviction_request.lock();
        let used_bytes = self.total_bytes(Tier::Memory).max(self.total_bytes(Tier::Disk));
        let (mode, fraction, interval) = if used_bytes > quota_bytes {
            (
                QuotaEvictionMode::Forced,
                1.0 - quota_bytes as f64 / used_bytes as f64,
                FORCED_EVICTION_INTERVAL,
            )
        } else if self.has_rejected_fill.load(Relaxed) {
            (QuotaEvictionMode::UnusedOnly, UNUSED_EVICTION_FRACTION, UNUSED_EVICTION_INTERVAL)
        } else {
            return;
        };
        if request.created_at.saturating_add(interval) <= now {
            *request = EvictionRequest { version: allocate_version(), created_at: now, fraction, mode };
            self.has_rejected_fill.store(false, Relaxed);
        }
    }
}
