//! The index and the eviction state of the entries in memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use nearside_common::{
    EvictionPriority, MemoryBudget, MemoryReclaimer, ObjectId, Reservation, Timestamp, memory_fractions,
};

use crate::eviction::{EvictionQueues, GhostTable, Queue, QueueItem, SweepSchedule};
use crate::extent_map::{ExtentMap, Ranges};
use crate::quota::{QuotaEvictionMode, QuotaEvictionPass};
use crate::sync::Mutex;
use crate::{Entry, EntryKind, Retention, TableRegistry, Tier};

/// The tier has no capacity of its own. Entries use the part of the budget that is otherwise unused,
/// and the budget evicts them through [`MemoryReclaimer`] when any reservation does not fit.
pub(crate) struct MemoryTier {
    budget: Arc<MemoryBudget>,
    index: ExtentMap<Arc<Entry>>,
    /// Lock order: this lock is acquired before any lock in `index`.
    eviction: Mutex<EvictionState>,
    /// The number of bytes that all tiers have served. Reuse distances are measured on this clock.
    reuse_clock_bytes: AtomicU64,
    _ghost_table_reservation: Option<Reservation>,
}

struct EvictionState {
    queues: EvictionQueues<Arc<Entry>>,
    ghost_table: GhostTable,
    sweep_schedule: SweepSchedule,
}

impl MemoryTier {
    /// Creates an empty tier, and registers it as the reclaimer of `budget`.
    pub(crate) fn new(budget: Arc<MemoryBudget>) -> Arc<Self> {
        let ghost_table = GhostTable::new(budget.limit(), &budget);
        let tier = Arc::new(Self {
            _ghost_table_reservation: budget.reserve_transient(ghost_table.heap_bytes()),
            budget,
            index: ExtentMap::default(),
            eviction: Mutex::new(EvictionState {
                queues: EvictionQueues::default(),
                ghost_table,
                sweep_schedule: SweepSchedule::default(),
            }),
            reuse_clock_bytes: AtomicU64::new(0),
        });
        tier.budget.set_reclaimer(Arc::<Self>::downgrade(&tier));
        tier
    }

    /// Inserts `entry` into the queue that its kind and the ghost table select. Does nothing if the
    /// index rejects the entry.
    pub(crate) fn insert_entry(&self, entry: Arc<Entry>) {
        self.insert_with(entry, |ghost_table, entry| ghost_table.select_queue(entry, self.budget.limit()));
    }

    /// Like [`Self::insert_entry`], but inserts into `queue`.
    pub(crate) fn insert_entry_into(&self, entry: Arc<Entry>, queue: Queue) {
        self.insert_with(entry, |_, _| queue);
    }

    /// Returns the entry that contains `offset`, if it was filled after `expiry_cutoff`.
    pub(crate) fn find_entry(
        &self,
        object_id: ObjectId,
        offset: u64,
        expiry_cutoff: Timestamp,
    ) -> Option<Arc<Entry>> {
        self.index
            .find(object_id, offset, |_, entry| (entry.filled_at > expiry_cutoff).then(|| Arc::clone(entry)))
    }

    /// Records a hit on the entry that contains `offset`, and returns whether there is such an entry.
    pub(super) fn record_hit(&self, object_id: ObjectId, offset: u64, priority: EvictionPriority) -> bool {
        self.index.find(object_id, offset, |_, entry| Some(entry.record_hit(priority))).is_some()
    }

    /// Removes the expired entries that overlap `range`, and returns the subranges that have no entry.
    pub(crate) fn find_gaps(
        &self,
        object_id: ObjectId,
        range: Range<u64>,
        expiry_cutoff: Timestamp,
    ) -> Ranges {
        self.index.remove_if(object_id, range.clone(), |entry| entry.filled_at <= expiry_cutoff);
        self.index.find_gaps(object_id, range)
    }

    /// Removes the entries that overlap `range` from the index. Their memory is released when they
    /// leave the eviction queues.
    pub(crate) fn remove_range(&self, object_id: ObjectId, range: Range<u64>) {
        self.index.remove_if(object_id, range, |_| true);
    }

    pub(crate) fn reset_frequencies(&self, object_id: ObjectId, range: Range<u64>) {
        self.index.for_each(object_id, range, |entry| entry.frequency.reset());
    }

    /// Returns whether the entry that contains `offset` has hits or is protected. This tier absorbs
    /// the reads of such an entry, so its copy on disk appears to be unused.
    pub(crate) fn is_reused(&self, object_id: ObjectId, offset: u64) -> bool {
        let is_entry_reused =
            |_, entry: &Arc<Entry>| Some(!entry.frequency.is_zero() || entry.is_protected.load(Relaxed));
        self.index.find(object_id, offset, is_entry_reused).unwrap_or(false)
    }

    /// Adds `served_bytes` to the reuse clock, and returns the new value.
    pub(crate) fn advance_reuse_clock(&self, served_bytes: u64) -> u64 {
        self.reuse_clock_bytes.fetch_add(served_bytes, Relaxed) + served_bytes
    }

    /// Returns whether to copy an extent with `reuse_distance_bytes` from disk into this tier. A cyclic
    /// scan that exceeds the tier is not promoted, because each copy would be evicted before its reuse.
    pub(crate) fn should_promote(&self, reuse_distance_bytes: u64) -> bool {
        reuse_distance_bytes < self.budget.limit_for(memory_fractions::PROMOTION_REUSE_DISTANCE)
            || self.budget.used_bytes() < self.budget.limit_for(memory_fractions::PROMOTION_WATERMARK)
    }

    /// If a sweep is due, removes the entries that are excluded, expired, invalidated or over quota,
    /// and demotes those whose partition has reached its demotion time.
    pub(crate) fn sweep_if_due(&self, retention: &Retention, tables: &TableRegistry, now: Timestamp) {
        let mut eviction = self.eviction.lock();
        let Some(swept_version) = eviction.sweep_schedule.start_sweep_if_due(retention, tables, now) else {
            return;
        };
        let usages = eviction.queues.iter().map(|entry| &entry.usage);
        let mut quota_pass = QuotaEvictionPass::new(usages, swept_version, now);
        let removed_entries = eviction.queues.extract_if(|entry| {
            let Entry { object, usage, frequency, filled_at, .. } = &**entry;
            usage.table.is_excluded(Tier::Memory)
                || retention.must_purge(&object.metadata, *filled_at, now)
                || quota_pass
                    .select_victim(&object.metadata, usage)
                    .is_some_and(|mode| mode == QuotaEvictionMode::Forced || !frequency.try_decrement())
        });
        removed_entries.iter().for_each(|(_, entry)| self.remove_from_index(entry));
        eviction.queues.demote_if(|entry| {
            let is_demoted = entry.usage.table.is_demoted(&entry.object.metadata, now);
            if is_demoted {
                entry.frequency.reset();
            }
            is_demoted
        });
        // Unlock before `removed_entries` is deallocated.
        drop(eviction);
    }

    fn insert_with(&self, entry: Arc<Entry>, select_queue: impl FnOnce(&GhostTable, &Entry) -> Queue) {
        let mut eviction = self.eviction.lock();
        if self.index.insert(entry.object.id, entry.range(), Arc::clone(&entry)) {
            let queue = select_queue(&eviction.ghost_table, &entry);
            eviction.push_entry(queue, entry);
        }
    }

    /// Removes `entry` from the index, but not another entry that has replaced it.
    fn remove_from_index(&self, entry: &Arc<Entry>) {
        self.index.remove_if(entry.object.id, entry.range(), |indexed| Arc::ptr_eq(indexed, entry));
    }
}

impl MemoryReclaimer for MemoryTier {
    fn evict_one(&self, shortfall_bytes: u64) -> bool {
        let mut eviction = self.eviction.lock();
        if eviction.queues.total_bytes() < shortfall_bytes {
            return false;
        }
        let mut remaining_reinsertions = eviction.queues.max_reinsertions();
        while let Some(entry) = eviction.queues.pop() {
            if remaining_reinsertions > 0
                && (eviction.queues.is_eviction_exempt(entry.object.metadata.kind)
                    || entry.frequency.try_decrement())
            {
                remaining_reinsertions -= 1;
                eviction.push_entry(Queue::Protected, entry);
                continue;
            }
            self.remove_from_index(&entry);
            eviction.ghost_table.record_eviction(entry.object.id, entry.offset, entry.reservation.bytes());
            // Unlock before `entry` is deallocated.
            drop(eviction);
            return true;
        }
        false
    }
}

impl EvictionState {
    fn push_entry(&mut self, queue: Queue, entry: Arc<Entry>) {
        entry.is_protected.store(queue == Queue::Protected, Relaxed);
        let bytes = entry.reservation.bytes();
        self.queues.push(queue, entry, bytes);
    }
}

impl QueueItem for Arc<Entry> {
    fn footer_bytes(&self) -> u64 {
        if self.object.metadata.kind == EntryKind::Footer { self.reservation.bytes() } else { 0 }
    }
}
