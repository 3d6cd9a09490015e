//! RAII accounting of a table's bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{TableRegistry, TableState, Tier};
use crate::{EntryKind, EntryMetadata};

/// Counts bytes towards a table's usage in one tier until it is released or dropped.
#[derive(Debug)]
pub(crate) struct UsageGuard {
    pub(crate) table: Arc<TableState>,
    tier: Tier,
    kind: EntryKind,
    bytes: u64,
}

impl UsageGuard {
    pub(crate) fn new(tables: &TableRegistry, metadata: &EntryMetadata, tier: Tier, bytes: u64) -> Self {
        let table = tables.get_or_create_table(&metadata.namespace, &metadata.schema, &metadata.table);
        let mut guard = Self { table, tier, kind: metadata.kind, bytes: 0 };
        guard.add_bytes(bytes);
        guard
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn add_bytes(&mut self, bytes: u64) {
        self.bytes += bytes;
        self.table_counter().fetch_add(bytes, Relaxed);
    }

    /// Subtracts this guard's bytes from the table's usage, and sets them to zero.
    pub(crate) fn release_bytes(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        self.table_counter().fetch_sub(bytes, Relaxed);
    }

    fn table_counter(&self) -> &AtomicU64 {
        &self.table.usage_bytes[self.tier][self.kind]
    }
}

impl Drop for UsageGuard {
    fn drop(&mut self) {
        self.release_bytes();
    }
}
