//! The parameters and the result of a read.

use nearside_common::{EvictionPriority, Timestamp};

/// The destination of a read.
pub trait ReadSink {
    /// Receives consecutive `parts` of the object, the first of which starts at `offset`. The store
    /// performs no I/O and acquires no lock during the call.
    fn write_parts<'a>(&mut self, offset: u64, parts: impl ExactSizeIterator<Item = &'a [u8]>);
}

/// A read delivers its bytes in order, so a vector ignores the offset and appends.
impl ReadSink for Vec<u8> {
    fn write_parts<'a>(&mut self, _offset: u64, parts: impl ExactSizeIterator<Item = &'a [u8]>) {
        parts.for_each(|part| self.extend_from_slice(part));
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// Entries that were filled at or before this time are misses.
    pub expiry_cutoff: Timestamp,
    pub priority: EvictionPriority,
}

impl From<Timestamp> for ReadOptions {
    fn from(expiry_cutoff: Timestamp) -> Self {
        Self { expiry_cutoff, priority: EvictionPriority::Normal }
    }
}

/// The number of bytes that each tier served for one read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ServedBytes {
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    /// True if any byte came from a memory-only entry. Data derived from the read must then not be
    /// written to disk.
    pub is_memory_only: bool,
}

impl ServedBytes {
    pub fn total_bytes(self) -> u64 {
        self.memory_bytes + self.disk_bytes
    }
}
