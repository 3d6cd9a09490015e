//! Version counters that invalidate cached metadata in constant time, without visiting the entries.
//!
//! Each scope has a counter. Before it loads an entry, the caller reads the sum of the counters of the
//! entry's scopes. The entry is valid while that sum is unchanged, so a change during the load also
//! invalidates the loaded entry.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use nearside_common::{MemoryBudget, Reservation, TableKey, hash_fields};

/// Scopes are hashed to this many counters. A collision only causes an unnecessary reload.
const COUNTER_COUNT: usize = 16 << 10;

/// The hash of a unit of metadata that is invalidated as a whole.
#[derive(Clone, Copy, Debug)]
pub struct VersionScope(pub u64);

impl VersionScope {
    /// Returns the scope of the partition, or of the table with all its partitions, that `key` names.
    pub fn from_key(key: TableKey) -> Self {
        Self(key.0)
    }

    /// Returns the scope of the list of partition names of `table`.
    pub fn for_partition_names(table: TableKey) -> Self {
        Self(table.0.rotate_left(32))
    }

    /// Returns the scope of the files in the directory at `location`, for all tables that use it.
    pub fn for_directory(location: &str) -> Self {
        Self(hash_fields(&[location.trim_end_matches('/').as_bytes()]) as u64)
    }
}

/// The sum of the counters of a set of scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u64);

/// The version counters of one catalog.
pub struct VersionTable {
    /// A counter that is part of every version.
    global_counter: AtomicU64,
    counters: Box<[AtomicU32]>,
    _reservation: Option<Reservation>,
}

impl VersionTable {
    pub fn new(budget: &MemoryBudget) -> Self {
        let counters: Box<[_]> = (0..COUNTER_COUNT).map(|_| AtomicU32::new(0)).collect();
        Self {
            global_counter: AtomicU64::new(0),
            _reservation: budget.reserve(size_of_val(&*counters) as u64),
            counters,
        }
    }

    /// Returns a version that changes whenever any of the `scopes` is invalidated.
    pub fn get_version(&self, scopes: &[VersionScope]) -> Version {
        let counts = scopes.iter().map(|scope| u64::from(self.get_counter(*scope).load(SeqCst)));
        Version(self.global_counter.load(SeqCst) + counts.sum::<u64>())
    }

    /// Invalidates the entries that depend on `scope`.
    pub fn increment_version(&self, scope: VersionScope) {
        self.get_counter(scope).fetch_add(1, SeqCst);
    }

    /// Invalidates a `partition` that was added, altered or dropped, and the partition names of `table`.
    pub fn increment_partition_version(&self, table: TableKey, partition: TableKey) {
        self.increment_version(VersionScope::from_key(partition));
        self.increment_version(VersionScope::for_partition_names(table));
    }

    /// Invalidates all entries of the catalog.
    pub fn increment_all_versions(&self) {
        self.global_counter.fetch_add(1, SeqCst);
    }

    fn get_counter(&self, scope: VersionScope) -> &AtomicU32 {
        &self.counters[scope.0 as usize % COUNTER_COUNT]
    }
}
