//! A catalog's cached listings, and the versions that invalidate them and the metastore's objects.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use enum_map::{Enum, EnumMap};
use nearside_common::{MemoryBudget, TableKey, parse_partition_name};
use nearside_metadata::{
    ListingCache, ListingRequest, MetastoreEvent, PreloadQueue, VersionScope, VersionTable, apply_events,
};
use nearside_policy::TableRule;
use strum::IntoStaticStr;

use crate::listing::{decode_plain_listing, encode_plain_listing};
use crate::preloads::plan_preload;
use crate::protocol::metadata_request::{Operation, TableName};
use crate::protocol::metadata_response::{self, Result as Response};
use crate::protocol::{self, EventBatch, Listing, MetadataRequest, MetadataResponse};
use crate::{Catalog, EngineError};

static NEXT_CATALOG_ID: AtomicU64 = AtomicU64::new(0);

/// The names of the variants, in snake case, are columns of `cache_nodes`.
#[derive(Clone, Copy, Enum, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum MetadataCounter {
    ListingHits,
    ListingMisses,
    MetastoreHits,
    MetastoreMisses,
    MetastoreEvents,
    MetastoreResets,
    Preloads,
    SkippedPreloads,
}

pub struct MetadataCache {
    /// Separates this catalog's entries from those of other catalogs in `listings`.
    catalog_id: u64,
    listings: Arc<ListingCache>,
    versions: VersionTable,
    /// `None` if preloading is disabled.
    pub(crate) preloads: Option<PreloadQueue>,
    counters: EnumMap<MetadataCounter, AtomicU64>,
}

impl MetadataCache {
    pub(crate) fn new(listings: Arc<ListingCache>, budget: &MemoryBudget, is_preload_enabled: bool) -> Self {
        Self {
            catalog_id: NEXT_CATALOG_ID.fetch_add(1, Relaxed),
            listings,
            versions: VersionTable::new(budget),
            preloads: is_preload_enabled.then(PreloadQueue::default),
            counters: EnumMap::default(),
        }
    }

    /// Returns the version of a partition, or of the table itself if `partition` equals `table`.
    pub fn get_version(&self, table: TableKey, partition: TableKey) -> u64 {
        self.versions.get_version(&[table, partition].map(VersionScope::from_key)).0
    }

    /// Returns the version of the table's list of partition names.
    pub fn get_partition_names_version(&self, table: TableKey) -> u64 {
        self.versions
            .get_version(&[VersionScope::from_key(table), VersionScope::for_partition_names(table)])
            .0
    }

    pub(crate) fn run_maintenance(&self, budget: &MemoryBudget, has_new_rules: bool) {
        // New rules may exclude a table that has cached listings.
        if has_new_rules {
            self.listings.clear();
        }
        self.listings.run_maintenance(budget);
    }

    pub(crate) fn collect_statistics(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counters = self.counters.iter().map(|(counter, value)| (counter.into(), value.load(Relaxed)));
        counters.chain([("listing_bytes", self.listings.used_bytes())])
    }

    fn increment_counter(&self, counter: MetadataCounter, amount: u64) {
        self.counters[counter].fetch_add(amount, Relaxed);
    }

    fn poll_preload(&self) -> Option<metadata_response::Preload> {
        let preload = self.preloads.as_ref()?.pop_ready(Instant::now())?;
        Some(metadata_response::Preload {
            schema: preload.partition.schema,
            table: preload.partition.table,
            partition: preload.partition.name,
            columns: preload.columns,
        })
    }
}

impl Catalog {
    pub fn handle_metadata_request(&self, request: MetadataRequest) -> Result<MetadataResponse, EngineError> {
        let metadata = self.get_metadata()?;
        let mut result = None;
        match request.operation.ok_or(EngineError::InvalidField("MetadataRequest.operation"))? {
            Operation::GetTableRule(name) => result = Some(Response::TableRule(self.get_table_rule(&name))),
            Operation::ApplyEvents(batch) => {
                result = Some(Response::LogPosition(self.apply_event_batch(metadata, &batch)));
            }
            Operation::PollPreload(_) => result = metadata.poll_preload().map(Response::Preload),
            Operation::RecordPreload(true) => metadata.increment_counter(MetadataCounter::Preloads, 1),
            Operation::RecordPreload(false) => {
                metadata.increment_counter(MetadataCounter::SkippedPreloads, 1);
            }
            Operation::RecordLookups(lookups) => {
                metadata.increment_counter(MetadataCounter::MetastoreHits, lookups.hit_count);
                metadata.increment_counter(MetadataCounter::MetastoreMisses, lookups.miss_count);
            }
            Operation::InvalidateTable(key) => {
                metadata.versions.increment_version(VersionScope::from_key(TableKey(key)));
            }
            Operation::InvalidatePartition(keys) => {
                let (table, partition) = (TableKey(keys.table_key), TableKey(keys.partition_key));
                metadata.versions.increment_partition_version(table, partition);
            }
            Operation::InvalidateDirectory(location) => {
                metadata.versions.increment_version(VersionScope::for_directory(&location));
            }
            Operation::InvalidateAll(_) => metadata.versions.increment_all_versions(),
            Operation::Reset(_) => {
                metadata.versions.increment_all_versions();
                metadata.increment_counter(MetadataCounter::MetastoreResets, 1);
            }
        }
        Ok(MetadataResponse { result })
    }

    /// Returns the listing on a hit, and `None` otherwise.
    ///
    /// On a miss, calls `list_directory` if the rules and the request allow caching the listing. That
    /// function returns `None` for a listing that is too large to cache.
    pub fn find_listing<E: From<EngineError>>(
        &self,
        request: &protocol::ListingRequest,
        list_directory: impl FnOnce() -> Result<Option<Listing>, E>,
    ) -> Result<Option<Listing>, E> {
        let (metadata, rules) = (self.get_metadata()?, self.rules());
        let partition_values: Vec<_> = parse_partition_name(&request.partition).collect();
        let Some(max_staleness) = (rules.find_rule(&request.schema, &request.table))
            .and_then(|rule| rule.get_listing_staleness(&partition_values, SystemTime::now()))
        else {
            return Ok(None);
        };
        let lookup = ListingRequest {
            catalog_id: metadata.catalog_id,
            table: TableKey::new(&request.schema, &request.table),
            partition: &request.partition,
            location: &request.location,
            user: &request.identity_hash,
            is_admitted: request.is_admitted,
        };
        let load = || list_directory().map(|listing| encode_plain_listing(&listing?));
        let cached = metadata.listings.find_or_list(
            &lookup,
            max_staleness,
            &metadata.versions,
            self.cache.memory(),
            load,
        )?;
        let listing = cached.and_then(|plain| decode_plain_listing(&plain));
        let counter =
            if listing.is_some() { MetadataCounter::ListingHits } else { MetadataCounter::ListingMisses };
        metadata.increment_counter(counter, 1);
        Ok(listing)
    }

    fn get_table_rule(&self, name: &TableName) -> metadata_response::TableRule {
        let rules = self.rules();
        let rule = rules.find_rule(&name.schema, &name.table);
        metadata_response::TableRule {
            is_excluded: rule.is_some_and(TableRule::is_excluded),
            is_listing_cached: rule.is_some_and(TableRule::caches_listings),
        }
    }

    /// Invalidates the metadata that the events name, drops the data of dropped tables and partitions,
    /// and queues new partitions for preloading. Returns the new log position.
    fn apply_event_batch(&self, metadata: &MetadataCache, batch: &EventBatch) -> u64 {
        let events: Vec<_> = (batch.events.iter())
            .map(|event| MetastoreEvent {
                id: event.id,
                event_type: &event.event_type,
                schema: &event.schema,
                table: &event.table,
                message: &event.message,
            })
            .collect();
        let applied = apply_events(&metadata.versions, batch.log_position, batch.latest_event_id, &events);
        self.cache.drop_tables(&applied.dropped_keys);
        if let Some(queue) = &metadata.preloads {
            for preload in applied.added_partitions.into_iter().filter_map(|added| plan_preload(self, added))
            {
                let has_discarded_oldest = queue.push(preload, Instant::now());
                metadata.increment_counter(MetadataCounter::SkippedPreloads, has_discarded_oldest.into());
            }
        }
        metadata.increment_counter(MetadataCounter::MetastoreEvents, events.len() as u64);
        metadata.increment_counter(MetadataCounter::MetastoreResets, applied.has_gap.into());
        applied.last_event_id
    }
}
