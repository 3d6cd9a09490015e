//! The map from table names to their state.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use nearside_common::{MemoryBudget, TableKey, Timestamp, memory_fractions};
use parking_lot::RwLock;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{TableState, Tier};

/// The memory that is reserved for each [`TableState`].
const TABLE_STATE_BYTES: u64 = 640;

/// The [`TableState`]s of all namespaces of a node.
pub struct TableRegistry {
    budget: Arc<MemoryBudget>,
    /// The key is a hash of the namespace, schema and table names.
    tables: RwLock<HashMap<u64, Arc<TableState>, foldhash::fast::RandomState>>,
    eviction_version: AtomicU64,
    exclusion_version: AtomicU64,
}

impl TableRegistry {
    pub(crate) fn new(budget: Arc<MemoryBudget>) -> Self {
        Self {
            budget,
            tables: RwLock::default(),
            eviction_version: AtomicU64::new(0),
            exclusion_version: AtomicU64::new(0),
        }
    }

    pub fn get_or_create_table(&self, namespace: &str, schema: &str, table: &str) -> Arc<TableState> {
        let key = xxh3_64_with_seed(namespace.as_bytes(), TableKey::new(schema, table).0);
        let existing_state = self.tables.read().get(&key).cloned();
        existing_state.unwrap_or_else(|| {
            let state = TableState::new(namespace, schema, table, self.budget.reserve(TABLE_STATE_BYTES));
            let state = Arc::clone(self.tables.write().entry(key).or_insert(Arc::new(state)));
            self.exclusion_version.fetch_add(1, Release);
            state
        })
    }

    pub fn list_tables(&self, namespace: &str) -> Vec<Arc<TableState>> {
        self.tables.read().values().filter(|table| *table.namespace == *namespace).cloned().collect()
    }

    /// Sets whether the catalog `catalog_id` excludes `table` from `tier`. While any catalog excludes
    /// the table, the tier purges its data.
    pub fn set_excluded(&self, table: &TableState, tier: Tier, catalog_id: u64, is_excluded: bool) {
        let (mask, bit) = (&table.exclusion_masks[tier], 1 << (catalog_id % 64));
        if !is_excluded {
            // Catalogs can share a bit, so clearing it requires all catalogs to reapply their exclusions.
            let was_set = mask.fetch_and(!bit, Relaxed) & bit != 0;
            self.exclusion_version.fetch_add(was_set.into(), Release);
        } else if mask.fetch_or(bit, Relaxed) == 0 {
            self.eviction_version.fetch_add(1, Relaxed);
        }
    }

    /// Returns a counter that increases whenever catalogs must reapply their exclusions, because a
    /// table was created or an exclusion was cleared.
    pub fn exclusion_version(&self) -> u64 {
        self.exclusion_version.load(Acquire)
    }

    /// Returns a counter that increases with each eviction request and each newly excluded table.
    pub(crate) fn eviction_version(&self) -> u64 {
        self.eviction_version.load(Relaxed)
    }

    /// Creates the eviction requests that are due. If the registry exceeds its memory limit, also
    /// removes the tables that nothing else references.
    pub(crate) fn tick(&self, now: Timestamp) {
        for table in self.tables.read().values() {
            table.request_eviction_if_due(now, || self.eviction_version.fetch_add(1, Relaxed) + 1);
        }
        let max_table_count = self.budget.limit_for(memory_fractions::TABLE_REGISTRY) / TABLE_STATE_BYTES;
        if self.tables.read().len() as u64 > max_table_count {
            self.tables.write().retain(|_, table| Arc::strong_count(table) > 1);
        }
    }
}
