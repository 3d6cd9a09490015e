//! Opens catalogs, and holds the state that all catalogs of a process share.

use std::sync::{Arc, Weak};

use nearside_advisor::{Advisor, RemoteReadCost};
use nearside_cache::{Cache, Node};
use nearside_common::MemoryBudget;
use nearside_metadata::ListingCache;
use nearside_policy::{RulesFile, ScanSizeHistory};
use nearside_scan::AdmissionTracker;
use parking_lot::Mutex;

use crate::placement::Placement;
use crate::protocol::CatalogConfig;
use crate::{Catalog, EngineError, MetadataCache};

/// The functions of the process's global allocator that the catalogs call.
#[derive(Clone, Copy)]
pub struct AllocatorHooks {
    /// Returns freed pages to the operating system if the process exceeds the budget.
    pub trim: fn(&MemoryBudget),
    /// Returns the value of the metric `memory_resident_bytes`.
    pub get_resident_bytes: fn() -> u64,
}

pub struct CatalogFactory {
    node: Node,
    /// All catalogs share one listing cache, which is freed with the last of them.
    listings: Mutex<Weak<ListingCache>>,
    allocator: AllocatorHooks,
}

impl CatalogFactory {
    pub fn new(allocator: AllocatorHooks) -> Self {
        Self { node: Node::default(), listings: Mutex::default(), allocator }
    }

    /// Opens a catalog without waiting for its disks to recover. The caller must call [`Catalog::close`].
    pub fn open_catalog(&self, config: &CatalogConfig) -> Result<Arc<Catalog>, EngineError> {
        // Opening the cache acquires the disks, so all other steps that can fail come first.
        let rules_file = config.rules_file.as_ref().map(|path| RulesFile::open(path.as_ref()));
        let rules_file = rules_file.transpose()?.unwrap_or_default();
        let advisor_settings = config.to_advisor_settings()?;
        let cache = self.node.open_cache(&config.to_cache_settings())?;

        let budget = cache.memory();
        budget.set_allocator_trim_hook(self.allocator.trim);
        Ok(Arc::new(Catalog {
            admission_tracker: Arc::new(AdmissionTracker::new(budget)),
            scan_sizes: ScanSizeHistory::default(),
            advisor: advisor_settings.map(|settings| {
                let cache = Arc::clone(&cache);
                Advisor::new(settings, move || measure_remote_read_cost(&cache))
            }),
            metadata: config.is_query_engine().then(|| {
                MetadataCache::new(self.get_or_create_listings(budget), budget, config.is_preload_enabled)
            }),
            placement: config.is_query_engine().then(|| Placement::new(config, rules_file.rules(), budget)),
            node_id: config.local_node.clone().unwrap_or_default().id,
            get_resident_bytes: self.allocator.get_resident_bytes,
            rules_file,
            cache,
        }))
    }

    fn get_or_create_listings(&self, budget: &MemoryBudget) -> Arc<ListingCache> {
        let mut shared = self.listings.lock();
        let listings = shared.upgrade().unwrap_or_else(|| Arc::new(ListingCache::new(budget)));
        *shared = Arc::downgrade(&listings);
        listings
    }
}

/// Returns the cost of this node's own remote reads, or `None` if it has made too few.
fn measure_remote_read_cost(cache: &Cache) -> Option<RemoteReadCost> {
    let statistics = cache.collect_statistics();
    RemoteReadCost::from_counters(
        RemoteReadCost::COUNTER_NAMES.map(|name| statistics.get_by_name(name).unwrap_or(0)),
    )
}
