//! A memory tier without payloads, for trace replay.

use std::sync::Arc;
use std::time::Duration;

use nearside_common::{EvictionPriority, ObjectId, Timestamp};

use crate::quota::UsageGuard;
use crate::{Entry, Object, Retention, StoreContext, TableState, Tier};

const NAMESPACE: &str = "";

/// Runs the production eviction, quota and expiry logic on entries that reserve their size but do not
/// allocate it. All objects must have an empty namespace.
pub struct SimulatedMemoryTier {
    context: StoreContext,
    retention: Retention,
}

impl SimulatedMemoryTier {
    /// A replay scales its sizes to this capacity, at which the ghost table has a realistic size.
    pub const CAPACITY_BYTES: u64 = 16 << 30;

    pub fn new(ttl: Duration) -> Self {
        let retention = Retention::default();
        retention.set_ttl(NAMESPACE, ttl);
        Self { context: StoreContext::new(Self::CAPACITY_BYTES), retention }
    }

    pub fn get_or_create_table(&self, schema: &str, table: &str) -> Arc<TableState> {
        self.context.tables().get_or_create_table(NAMESPACE, schema, table)
    }

    /// Returns whether the read is a hit.
    pub fn read_object(&self, object_id: ObjectId, priority: EvictionPriority) -> bool {
        self.context.memory_tier().record_hit(object_id, 0, priority)
    }

    /// Inserts `object` with a size of `bytes`. Does nothing if that size cannot be reserved.
    pub fn insert_object(&self, object: &Object, bytes: u64, now: Timestamp, priority: EvictionPriority) {
        if let Some(reservation) = self.context.budget().reserve(bytes) {
            let usage = UsageGuard::new(self.context.tables(), &object.metadata, Tier::Memory, bytes);
            let mut entry = Entry::new(object, 0, now, reservation, usage);
            // The index does not accept an empty range.
            entry.bytes.push(0);
            entry.set_priority(priority);
            self.context.memory_tier().insert_entry(Arc::new(entry));
        }
    }

    /// Applies expiry, quotas and demotion times as of `now`. They have no effect between calls.
    pub fn tick(&self, now: Timestamp) {
        self.context.tick(&self.retention, now);
    }
}
