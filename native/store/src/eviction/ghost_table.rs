//! The S3-FIFO ghost queue, implemented as a direct-mapped hash table.

use nearside_common::{MemoryBudget, ObjectId, memory_fractions};

use super::Queue;
use crate::Entry;

/// The unit of the eviction clock, and the tier capacity per slot.
const CLOCK_UNIT_BYTES: u64 = 64 << 10;
const MIN_SLOT_COUNT: u64 = 1024;

/// Records the keys of recently evicted items, so that a working set that exceeds the probation queue
/// enters the protected queue on its second pass. A collision overwrites the older key.
pub(crate) struct GhostTable {
    slots: Box<[Ghost]>,
    evicted_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Ghost {
    /// Bits of the key's hash. The tag is zero only in an empty slot.
    tag: u32,
    /// The value of [`GhostTable::clock`] at the eviction.
    evicted_at: u32,
}

impl GhostTable {
    /// Creates a table for a tier of `capacity_bytes`. The caller reserves [`Self::heap_bytes`].
    pub(crate) fn new(capacity_bytes: u64, budget: &MemoryBudget) -> Self {
        let max_slot_count = budget.limit_for(memory_fractions::GHOST_TABLE) / size_of::<Ghost>() as u64;
        let slot_count = (capacity_bytes / CLOCK_UNIT_BYTES).min(max_slot_count).max(MIN_SLOT_COUNT);
        Self { slots: vec![Ghost::default(); slot_count as usize].into(), evicted_bytes: 0 }
    }

    pub(crate) fn heap_bytes(&self) -> u64 {
        size_of_val(&*self.slots) as u64
    }

    pub(crate) fn record_eviction(&mut self, object_id: ObjectId, offset: u64, bytes: u64) {
        self.evicted_bytes += bytes;
        let (slot_index, tag) = self.locate_slot(object_id, offset);
        self.slots[slot_index] = Ghost { tag, evicted_at: self.clock() };
    }

    /// Returns the queue for the new `entry`. A ghost is valid until the tier has evicted another
    /// `capacity_bytes`.
    pub(crate) fn select_queue(&self, entry: &Entry, capacity_bytes: u64) -> Queue {
        let (slot_index, tag) = self.locate_slot(entry.object.id, entry.offset);
        let ghost = self.slots[slot_index];
        let age_bytes = u64::from(self.clock().wrapping_sub(ghost.evicted_at)) * CLOCK_UNIT_BYTES;
        let is_ghost_hit = ghost.tag == tag && age_bytes < capacity_bytes && !entry.is_superseded;
        if is_ghost_hit || entry.object.metadata.kind.skips_probation() {
            Queue::Protected
        } else {
            Queue::Probation
        }
    }

    fn clock(&self) -> u32 {
        (self.evicted_bytes / CLOCK_UNIT_BYTES) as u32
    }

    /// Returns the slot index and the tag of a key.
    fn locate_slot(&self, object_id: ObjectId, offset: u64) -> (usize, u32) {
        let hash = object_id.hash_with_offset(offset);
        ((hash >> 32) as usize % self.slots.len(), hash as u32 | 1)
    }
}
