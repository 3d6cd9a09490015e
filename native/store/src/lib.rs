//! Keyed bytes in a memory tier over any number of disks.
//!
//! An [`Object`] is an immutable, sparse sequence of bytes. An id always denotes the same bytes, so
//! all copies in all tiers are equivalent. The store caches byte ranges of objects. It does not
//! interpret their contents, and uses the names in [`EntryMetadata`] only to group entries for quotas
//! and purges.
//!
//! A node has one [`StoreContext`] and one [`Disk`] per cache directory. Each catalog accesses them
//! through a [`Store`].

mod context;
mod disk;
mod eviction;
mod extent_map;
mod memory;
mod object;
mod quota;
mod read;
mod store;
mod sync;

pub use context::StoreContext;
#[cfg(fuzzing)]
pub use disk::fuzz;
pub use disk::{
    Device, Directory, DirectoryError, Disk, DiskState, DiskStatus, DiskWriter, Geometry, InspectError,
    InspectionDepth, Inspector, MissingFile, SegmentReport, StoredExtent,
};
pub use eviction::{PurgeFilter, Retention};
pub use memory::{Entry, SimulatedMemoryTier};
pub use nearside_common::MAX_ENTRY_BYTES;
pub use object::{EntryKind, EntryMetadata, Object};
pub use quota::{TableRegistry, TableState, Tier};
pub use read::{ReadOptions, ReadSink, ServedBytes};
pub use store::Store;
