//! A byte range of an object in memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nearside_common::{EvictionPriority, Reservation, Timestamp, allocated_size};

use crate::eviction::Frequency;
use crate::quota::UsageGuard;
use crate::{EntryMetadata, Object};

/// The size of an [`Entry`] plus its slots in the index, the eviction queue and a fill queue, when
/// those collections are at their minimum load factor.
const ENTRY_OVERHEAD_BYTES: u64 = 344;

/// A byte range of one object. Its memory stays reserved until the entry is dropped.
#[derive(Debug)]
pub struct Entry {
    pub(crate) object: Object,
    /// The offset of `bytes` in the object.
    pub(crate) offset: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) filled_at: Timestamp,
    pub(crate) frequency: Frequency,
    /// True if the entry is in the memory tier's protected queue.
    pub(crate) is_protected: AtomicBool,
    /// True if neither the entry nor data derived from it may be written to disk.
    pub(crate) is_memory_only: bool,
    /// True if the entry was filled with [`EvictionPriority::Superseded`].
    pub(crate) is_superseded: bool,
    pub(crate) reservation: Reservation,
    pub(crate) usage: UsageGuard,
}

impl Entry {
    /// Creates an empty entry that starts at `offset`.
    pub(crate) fn new(
        object: &Object,
        offset: u64,
        filled_at: Timestamp,
        reservation: Reservation,
        usage: UsageGuard,
    ) -> Self {
        Self {
            object: object.clone(),
            offset,
            bytes: Vec::new(),
            filled_at,
            frequency: Frequency::default(),
            is_protected: AtomicBool::new(false),
            is_memory_only: false,
            is_superseded: false,
            reservation,
            usage,
        }
    }

    /// Returns the number of bytes that an entry of `length` bytes reserves from the memory budget.
    pub fn memory_cost(metadata: &EntryMetadata, length: usize) -> u64 {
        allocated_size(length) + ENTRY_OVERHEAD_BYTES + metadata.heap_bytes()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Sets the priority with which a staged entry is inserted. Only [`EvictionPriority::Highest`]
    /// gives the entry a nonzero initial frequency.
    pub fn set_priority(&mut self, priority: EvictionPriority) {
        self.is_superseded = priority == EvictionPriority::Superseded;
        if priority == EvictionPriority::Highest {
            self.frequency.saturate();
        }
    }

    /// Returns whether the hit increased the entry's frequency.
    pub(crate) fn record_hit(&self, priority: EvictionPriority) -> bool {
        self.frequency.record_hit(priority, self.filled_at, self.is_protected.load(Relaxed))
    }

    /// Returns the range of the object that the entry contains.
    pub(crate) fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.bytes.len() as u64
    }

    /// Returns the bytes at the object offsets `range`, which must be within [`Self::range`].
    #[inline]
    pub(crate) fn slice(&self, range: Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.offset) as usize..(range.end - self.offset) as usize]
    }
}
