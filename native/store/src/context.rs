//! The state that all stores and disks of a node share.

use std::ops::Range;
use std::sync::Arc;

use nearside_common::{FaultScope, MemoryBudget, Timestamp};

use crate::memory::MemoryTier;
use crate::quota::UsageGuard;
use crate::{Entry, Object, Retention, TableRegistry, Tier};

/// A node's memory budget, memory tier, table registry and root fault scope.
pub struct StoreContext {
    budget: Arc<MemoryBudget>,
    memory_tier: Arc<MemoryTier>,
    tables: TableRegistry,
    faults: FaultScope,
}

impl StoreContext {
    /// Creates a budget of `memory_limit` bytes, and an empty memory tier as its reclaimer.
    pub fn new(memory_limit: u64) -> Self {
        let budget = Arc::new(MemoryBudget::new(memory_limit));
        Self {
            memory_tier: MemoryTier::new(Arc::clone(&budget)),
            tables: TableRegistry::new(Arc::clone(&budget)),
            faults: FaultScope::default(),
            budget,
        }
    }

    #[inline]
    pub fn budget(&self) -> &Arc<MemoryBudget> {
        &self.budget
    }

    /// Returns the registry, which tracks the memory tier and all disks of the node.
    pub fn tables(&self) -> &TableRegistry {
        &self.tables
    }

    /// Returns the node's root fault scope.
    pub fn faults(&self) -> &FaultScope {
        &self.faults
    }

    /// Schedules quota evictions for all tiers, and sweeps the memory tier. Call it once per second.
    pub fn tick(&self, retention: &Retention, now: Timestamp) {
        self.tables.tick(now);
        self.memory_tier.sweep_if_due(retention, &self.tables, now);
    }

    #[inline]
    pub(crate) fn memory_tier(&self) -> &MemoryTier {
        &self.memory_tier
    }

    /// Returns an empty entry with the capacity for `range`, or `None` if memory is exhausted.
    pub(crate) fn allocate_entry(
        &self,
        object: &Object,
        range: &Range<u64>,
        filled_at: Timestamp,
    ) -> Option<Entry> {
        let length = (range.end - range.start) as usize;
        let reservation = self.budget.reserve(Entry::memory_cost(&object.metadata, length))?;
        let usage = UsageGuard::new(&self.tables, &object.metadata, Tier::Memory, length as u64);
        let mut entry = Entry::new(object, range.start, filled_at, reservation, usage);
        entry.bytes.try_reserve_exact(length).ok()?;
        Some(entry)
    }
}
