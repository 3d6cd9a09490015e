//! Remembers the node to which each file section was assigned.
//!
//! Splits arrive in no fixed order, and scans cover different subsets of a table. Bounded load alone
//! would therefore reassign different sections in each scan, and each reassignment costs a remote read
//! and a duplicate copy.

use nearside_common::{MemoryBudget, Reservation, memory_fractions};
use quick_cache::UnitWeighter;
use quick_cache::unsync::{Cache, DefaultLifecycle};

use crate::{NodeKey, SectionKey};

/// The memory of one entry, including its slots in the table.
const ENTRY_BYTES: u64 = 96;

/// Memory is reserved for this many entries at a time.
const ENTRIES_PER_RESERVATION: usize = 256;

/// A bounded table of assignments. A section whose entry was evicted is placed like a new section.
pub(crate) struct StickyAssignments {
    /// Maps a section and its owner to the assigned member of the ring. With the owner in the key, an
    /// assignment applies again when a change of the ring is undone, as at the end of a surge.
    table: Cache<(SectionKey, NodeKey), NodeKey, UnitWeighter, foldhash::fast::RandomState>,
    reservations: Vec<Reservation>,
}

impl StickyAssignments {
    pub(crate) fn new(budget: &MemoryBudget) -> Self {
        let capacity = budget.limit_for(memory_fractions::STICKY_ASSIGNMENTS) / ENTRY_BYTES;
        let table = Cache::with(capacity, UnitWeighter, Default::default(), DefaultLifecycle::default());
        Self { table, reservations: Vec::new() }
    }

    /// Returns the node to which `section` was assigned, if the section had the same `owner` then.
    pub(crate) fn get(&self, section: SectionKey, owner: NodeKey) -> Option<NodeKey> {
        self.table.get(&(section, owner)).copied()
    }

    /// Records an assignment. Does nothing if `budget` cannot supply the memory for it.
    pub(crate) fn insert(
        &mut self,
        section: SectionKey,
        owner: NodeKey,
        assigned_node: NodeKey,
        budget: &MemoryBudget,
    ) {
        if self.table.len() >= self.reservations.len() * ENTRIES_PER_RESERVATION {
            let Some(reservation) = budget.reserve(ENTRIES_PER_RESERVATION as u64 * ENTRY_BYTES) else {
                return;
            };
            self.reservations.push(reservation);
        }
        self.table.insert((section, owner), assigned_node);
    }
}
