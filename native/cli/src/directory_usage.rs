//! The contents of a cache directory, aggregated by table and layer.

use std::collections::BTreeMap;
use std::path::Path;

use nearside_common::Timestamp;
use nearside_store::{EntryKind, InspectError, InspectionDepth, Inspector, StoredExtent};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableLayerKey {
    pub(crate) namespace: Box<str>,
    pub(crate) schema: Box<str>,
    pub(crate) table: Box<str>,
    pub(crate) layer: EntryKind,
}

pub(crate) struct LayerUsage {
    pub(crate) entry_count: u64,
    pub(crate) corrupt_entry_count: u64,
    pub(crate) bytes: u64,
    pub(crate) oldest_fill_time: Timestamp,
}

pub(crate) struct DirectoryUsage {
    pub(crate) capacity_bytes: u64,
    pub(crate) allocated_bytes: u64,
    pub(crate) layers: BTreeMap<TableLayerKey, LayerUsage>,
    /// One message for each segment whose index is corrupt or unreadable.
    pub(crate) index_errors: Vec<String>,
}

impl DirectoryUsage {
    pub(crate) fn from_directory(path: &Path, depth: InspectionDepth) -> Result<Self, InspectError> {
        let inspector = Inspector::open(path)?;
        let mut usage = Self {
            capacity_bytes: inspector.capacity_bytes(),
            allocated_bytes: inspector.allocated_bytes()?,
            layers: BTreeMap::new(),
            index_errors: Vec::new(),
        };
        for segment in inspector.inspect_segments(depth) {
            segment.extents.iter().for_each(|extent| usage.add_extent(extent));
            usage.index_errors.extend(segment.index_error);
        }
        Ok(usage)
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.layers.values().map(|layer| layer.bytes).sum()
    }

    pub(crate) fn entry_count(&self) -> u64 {
        self.layers.values().map(|layer| layer.entry_count).sum()
    }

    pub(crate) fn corrupt_entry_count(&self) -> u64 {
        self.layers.values().map(|layer| layer.corrupt_entry_count).sum()
    }

    pub(crate) fn is_corrupt(&self) -> bool {
        !self.index_errors.is_empty() || self.corrupt_entry_count() > 0
    }

    fn add_extent(&mut self, StoredExtent { metadata, bytes, filled_at, is_corrupt }: &StoredExtent) {
        let key = TableLayerKey {
            namespace: metadata.namespace.clone(),
            schema: metadata.schema.clone(),
            table: metadata.table.clone(),
            layer: metadata.kind,
        };
        let empty =
            LayerUsage { entry_count: 0, corrupt_entry_count: 0, bytes: 0, oldest_fill_time: *filled_at };
        let layer = self.layers.entry(key).or_insert(empty);
        layer.entry_count += 1;
        layer.corrupt_entry_count += u64::from(*is_corrupt);
        layer.bytes += bytes;
        layer.oldest_fill_time = layer.oldest_fill_time.min(*filled_at);
    }
}
