//! Interns the host names of block locations, which would otherwise be most of the size of a listing.

use indexmap::IndexMap;
use nearside_common::{MemoryBudget, Reservation};
use parking_lot::RwLock;

/// Hosts are never removed. At this limit, a listing that contains a new host is not cached.
const MAX_HOST_COUNT: usize = 64 << 10;

/// The memory of one host, excluding its name.
const HOST_OVERHEAD_BYTES: u64 = 128;

/// A host's id is its index in the map.
#[derive(Default)]
pub(crate) struct HostInterner(RwLock<IndexMap<Box<[u8]>, Reservation, foldhash::fast::RandomState>>);

impl HostInterner {
    /// Returns the id of the host `name`, or `None` if the host is new and the table or `budget` is full.
    pub(crate) fn intern_host(&self, name: &[u8], budget: &MemoryBudget) -> Option<usize> {
        let existing_id = self.0.read().get_index_of(name);
        existing_id.or_else(|| {
            let reservation = budget.reserve(HOST_OVERHEAD_BYTES + name.len() as u64)?;
            let mut hosts = self.0.write();
            (hosts.len() < MAX_HOST_COUNT).then(|| hosts.insert_full(name.into(), reservation).0)
        })
    }

    /// Calls `callback` with the name of the host `host_id`. Returns `None` if there is no such host.
    pub(crate) fn with_host_name<T>(&self, host_id: usize, callback: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.0.read().get_index(host_id).map(|(name, _)| callback(name))
    }
}
