//! Cached objects and their metadata.

use std::sync::Arc;

use enum_map::Enum;
use nearside_common::{Epoch, ObjectId, TableKey};
use strum::{EnumIter, FromRepr};

/// The cache layer that an entry belongs to. The discriminants are part of the disk format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Enum, EnumIter, FromRepr)]
#[repr(u8)]
pub enum EntryKind {
    FileRange = 0,
    Footer = 1,
    Column = 2,
    Fragment = 3,
}

impl EntryKind {
    /// Returns whether new entries go directly to the protected queue. This holds for the kinds that
    /// are created only from data that has already been read.
    pub(crate) fn skips_probation(self) -> bool {
        self != Self::FileRange
    }
}

/// The attributes by which entries are grouped for quotas and purges. They are stored with every
/// entry, and are not part of its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryMetadata {
    pub kind: EntryKind,
    pub namespace: Box<str>,
    pub schema: Box<str>,
    pub table: Box<str>,
    /// The partition name, which is empty for an unpartitioned table.
    pub partition: Box<str>,
    pub epoch: Epoch,
}

impl EntryMetadata {
    /// An object is not stored if the total length of its four names exceeds this limit.
    pub const MAX_NAME_BYTES: usize = 16 << 10;

    /// Returns the names in the order of the disk format.
    pub(crate) fn names(&self) -> [&str; 4] {
        [&self.namespace, &self.schema, &self.table, &self.partition]
    }

    pub(crate) fn name_bytes(&self) -> usize {
        self.names().iter().map(|name| name.len()).sum()
    }

    /// Returns the keys of the groups that contain the entry: its namespace, table and partition.
    pub(crate) fn group_keys(&self) -> [TableKey; 3] {
        let table_key = TableKey::new(&self.schema, &self.table);
        [TableKey::ALL_TABLES, table_key, table_key.with_partition_name(&self.partition)]
    }

    /// Returns an upper bound on the heap size of this value in an `Arc`.
    pub(crate) fn heap_bytes(&self) -> u64 {
        224 + self.name_bytes() as u64 * 5 / 4
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub id: ObjectId,
    pub metadata: Arc<EntryMetadata>,
}

impl Object {
    /// Returns the object `id` of the layer `kind`, with the names and the epoch of this object.
    pub fn derive_object(&self, id: ObjectId, kind: EntryKind) -> Self {
        Self { id, metadata: Arc::new(EntryMetadata { kind, ..EntryMetadata::clone(&self.metadata) }) }
    }
}
