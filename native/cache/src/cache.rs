//! The cache of one catalog.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nearside_common::{FaultScope, MemoryBudget, Reservation, Timestamp, memory_fractions};
use nearside_policy::{Rules, TableRule};
use nearside_store::{Store, TableState, Tier};
use parking_lot::Mutex;

use crate::counters::StripedCounters;
use crate::identity::Namespace;
use crate::in_flight::InFlightFetches;
use crate::node::{CatalogResources, ResourceGuard};
use crate::path_policy::PathPolicy;
use crate::reader::AccessCheckCache;
use crate::split_policy::ReadRatioEstimator;
use crate::tail_sizes::TailSizeEstimator;

/// The limit on a node's fetched bytes that wait for version validation, however large its memory is.
const MAX_PENDING_FILL_BYTES: u64 = 256 << 20;

static NEXT_CATALOG_ID: AtomicU64 = AtomicU64::new(0);

/// One catalog's view of the memory and disks of a [`Node`](crate::Node).
pub struct Cache {
    /// Distinguishes this catalog's exclusions from those of other catalogs in the same namespace.
    catalog_id: u64,
    pub(crate) namespace: Namespace,
    ttl: Duration,
    pub(crate) store: Store,
    pub(crate) resources: CatalogResources,
    pub(crate) counters: StripedCounters,
    pub(crate) in_flight_fetches: InFlightFetches,
    pub(crate) access_checks: AccessCheckCache,
    pub(crate) tail_sizes: TailSizeEstimator,
    pub(crate) read_ratios: ReadRatioEstimator,
    /// `None` except in a Hadoop client, which has paths and no tables.
    pub(crate) path_policy: Option<PathPolicy>,
    applied_rules: Mutex<Option<AppliedRules>>,
    /// `None` after [`Self::close`].
    resource_guard: Mutex<Option<ResourceGuard>>,
}

/// The inputs from which the catalog's exclusions were last computed.
struct AppliedRules {
    rules: Arc<Rules>,
    exclusion_version: u64,
}

impl Cache {
    pub(crate) fn new(
        namespace: Namespace,
        ttl: Duration,
        resources: CatalogResources,
        resource_guard: ResourceGuard,
        path_policy: Option<PathPolicy>,
    ) -> Self {
        let disks = resources.disks.iter().map(|configured| Arc::clone(&configured.disk)).collect();
        let store = Store::new(Arc::clone(&resources.context), disks);
        store.faults().add_catalog(&resources.fault_counts);
        Self {
            catalog_id: NEXT_CATALOG_ID.fetch_add(1, Relaxed),
            namespace,
            ttl,
            access_checks: AccessCheckCache::new(store.budget()),
            store,
            resources,
            counters: StripedCounters::default(),
            in_flight_fetches: InFlightFetches::default(),
            tail_sizes: TailSizeEstimator::default(),
            read_ratios: ReadRatioEstimator::default(),
            path_policy,
            applied_rules: Mutex::default(),
            resource_guard: Mutex::new(Some(resource_guard)),
        }
    }

    /// Removes the catalog's exclusions and releases its disks and memory. Open readers continue to work.
    pub fn close(&self) {
        for table in self.list_tables() {
            for tier in [Tier::Memory, Tier::Disk] {
                self.store.context().tables().set_excluded(&table, tier, self.catalog_id, false);
            }
        }
        self.resource_guard.lock().take();
    }

    /// Returns the node's memory budget.
    pub fn memory(&self) -> &Arc<MemoryBudget> {
        self.store.context().budget()
    }

    pub fn ttl(&self) -> Duration {
        self.ttl
    }

    /// Returns the scope for faults that belong to this catalog.
    pub fn faults(&self) -> &FaultScope {
        self.store.faults()
    }

    /// Returns the scope for faults that belong to the node. Each is counted by one of the node's catalogs.
    pub fn node_faults(&self) -> &FaultScope {
        self.store.context().faults()
    }

    /// Returns the capacity of the larger usable tier. The smaller tier mostly holds copies of its entries.
    pub fn get_capacity_bytes(&self, is_memory_only: bool) -> u64 {
        let disk_bytes = if is_memory_only { 0 } else { self.disk_capacity_bytes() };
        disk_bytes.max(self.memory().limit())
    }

    /// Applies `rules` to the cached tables, enforces quotas, and purges excluded, expired and invalidated
    /// entries from memory. Call this once a second.
    pub fn run_maintenance(&self, rules: &Arc<Rules>) {
        self.update_exclusions(rules);
        self.store.context().tick(&self.resources.retention, Timestamp::now());
    }

    fn update_exclusions(&self, rules: &Arc<Rules>) {
        let (registry, mut applied_rules) = (self.store.context().tables(), self.applied_rules.lock());
        let exclusion_version = registry.exclusion_version();
        let previous = applied_rules.replace(AppliedRules { rules: Arc::clone(rules), exclusion_version });
        if previous.is_some_and(|previous| {
            Arc::ptr_eq(&previous.rules, rules) && previous.exclusion_version == exclusion_version
        }) {
            return;
        }
        for table in self.list_tables() {
            let rule = rules.find_rule(&table.schema, &table.table);
            registry.set_excluded(
                &table,
                Tier::Memory,
                self.catalog_id,
                rule.is_some_and(TableRule::is_excluded),
            );
            registry.set_excluded(
                &table,
                Tier::Disk,
                self.catalog_id,
                rule.is_some_and(TableRule::forbids_disk),
            );
        }
    }

    pub(crate) fn list_tables(&self) -> Vec<Arc<TableState>> {
        self.store.context().tables().list_tables(self.namespace.name())
    }

    pub(crate) fn get_or_create_table(&self, schema: &str, table: &str) -> Arc<TableState> {
        self.store.context().tables().get_or_create_table(self.namespace.name(), schema, table)
    }

    pub(crate) fn disk_capacity_bytes(&self) -> u64 {
        self.resources.disks.iter().map(|disk| disk.capacity_bytes).sum()
    }

    /// Reserves `bytes` of the node's limit on fetched entries that wait for version validation.
    pub(crate) fn reserve_pending_fill(&self, bytes: u64) -> Option<Reservation> {
        let limit = MAX_PENDING_FILL_BYTES.min(self.memory().limit_for(memory_fractions::PENDING_FILLS));
        self.resources.pending_fill_pool.reserve(bytes, limit)
    }
}
