//! Every limit that is defined as a fraction of `nearside.memory-size`.
//!
//! The fractions are upper bounds and not allotments, so their sum exceeds one. Each consumer still
//! reserves its bytes from the [`MemoryBudget`](crate::MemoryBudget), and cache entries use the rest.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryFraction {
    numerator: u64,
    denominator: u64,
}

impl MemoryFraction {
    const fn new(numerator: u64, denominator: u64) -> Self {
        Self { numerator, denominator }
    }

    /// Returns this fraction of `bytes`. It divides first, so the result cannot overflow.
    #[inline]
    pub const fn of(self, bytes: u64) -> u64 {
        bytes / self.denominator * self.numerator
    }
}

// Allocator

/// The allocator trim hook runs each time that this much memory has been reserved.
pub const ALLOCATOR_TRIM_INTERVAL: MemoryFraction = MemoryFraction::new(1, 40);
/// The allocator's resident memory may exceed the limit by this much before freed pages are purged.
pub const ALLOCATOR_OVERSHOOT: MemoryFraction = MemoryFraction::new(1, 20);

// Store

/// Limits the in-memory indexes of all disks.
pub const DISK_INDEXES: MemoryFraction = MemoryFraction::new(1, 2);
/// Limits the entries that are queued for writing, over all disks of a store.
pub const FILL_QUEUES: MemoryFraction = MemoryFraction::new(1, 4);
/// When the table registry exceeds this size, it removes the tables that have no cached data.
pub const TABLE_REGISTRY: MemoryFraction = MemoryFraction::new(1, 64);
/// Limits the table of recently evicted keys of the memory tier, and that of each disk.
pub const GHOST_TABLE: MemoryFraction = MemoryFraction::new(1, 512);
/// An extent is promoted from disk to memory if its reuse distance is less than this.
pub const PROMOTION_REUSE_DISTANCE: MemoryFraction = MemoryFraction::new(1, 2);
/// While less memory than this is in use, extents are promoted regardless of their reuse distance.
pub const PROMOTION_WATERMARK: MemoryFraction = MemoryFraction::new(3, 4);

// File cache

/// Limits the fetched entries that wait for version validation.
pub const PENDING_FILLS: MemoryFraction = MemoryFraction::new(1, 4);
/// Limits a cache of permission check results.
pub const ACCESS_CHECKS: MemoryFraction = MemoryFraction::new(1, 256);

// Scans

/// A fill can reserve a buffer while all scan buffers stay within this limit, so fills cannot evict
/// every entry.
pub const FILL_BUFFERS: MemoryFraction = MemoryFraction::new(1, 2);
/// The corresponding limit for a scan that is served from the cache. It exceeds [`FILL_BUFFERS`], so
/// fills cannot starve such a scan.
pub const SERVING_BUFFERS: MemoryFraction = MemoryFraction::new(3, 4);
/// Limits the cached column data that one cursor pins.
pub const PINNED_COLUMNS: MemoryFraction = MemoryFraction::new(1, 2);
/// Limits the size of one encoded column chunk.
pub const COLUMN_CHUNK: MemoryFraction = MemoryFraction::new(1, 4);
/// Limits the counters that decide the admission of columns and fragments.
pub const ADMISSION_COUNTERS: MemoryFraction = MemoryFraction::new(1, 32);

// Coordinator

/// Limits the cached directory listings.
pub const LISTINGS: MemoryFraction = MemoryFraction::new(1, 4);
/// Limits the table of nodes that were chosen earlier for file sections.
pub const STICKY_ASSIGNMENTS: MemoryFraction = MemoryFraction::new(1, 32);
/// Limits the advisor's history while it is loaded for planning.
pub const HISTORY_LOADING: MemoryFraction = MemoryFraction::new(1, 2);
/// Limits the advisor's buffer of recorded scans.
pub const HISTORY_RECORDING: MemoryFraction = MemoryFraction::new(1, 16);
/// Limits the sample of reads from which the advisor computes the hit rate for each cache size.
pub const SIZING_SAMPLE: MemoryFraction = MemoryFraction::new(1, 8);
