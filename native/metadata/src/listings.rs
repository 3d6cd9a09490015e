//! The cache of directory listings that all catalogs of a node share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nearside_common::{
    MemoryBudget, ObjectId, Reservation, TableKey, allocated_size, hash_fields, memory_fractions,
};
use quick_cache::sync::{Cache, DefaultLifecycle, GuardResult};
use quick_cache::{OptionsBuilder, Weighter};

use crate::hosts::HostInterner;
use crate::listing_codec::{compress_listing, decompress_listing};
use crate::{Version, VersionScope, VersionTable};

/// The memory of a [`CachedListing`] and its slots in the cache's tables, excluding its files.
const ENTRY_OVERHEAD_BYTES: u64 = 152;

/// After waiting this long for another caller's listing, a caller lists the directory itself, so that a
/// hung call in one query does not block other queries.
const LISTING_WAIT_TIMEOUT: Duration = Duration::from_secs(30);

const SWEEP_INTERVAL_MILLIS: u64 = 300_000;

/// A directory to list, with the table and the user for which it is listed.
#[derive(Clone, Copy, Debug)]
pub struct ListingRequest<'a> {
    /// An id that is unique among all catalogs that this process has opened.
    pub catalog_id: u64,
    pub table: TableKey,
    /// The partition name, or an empty string for an unpartitioned table.
    pub partition: &'a str,
    pub location: &'a str,
    /// Every part of the user's identity that storage may use for authorization, or an empty string for
    /// the catalog's own credentials.
    pub user: &'a str,
    /// Whether the listing is added to the cache after a miss.
    pub is_admitted: bool,
}

impl ListingRequest<'_> {
    fn cache_key(&self) -> ObjectId {
        let [catalog_id, table] = [self.catalog_id, self.table.0].map(u64::to_le_bytes);
        let [partition, location, user] = [self.partition, self.location, self.user].map(str::as_bytes);
        hash_fields(&[&catalog_id, &table, partition, location, user]).into()
    }

    fn version_scopes(&self) -> [VersionScope; 3] {
        [
            VersionScope::from_key(self.table),
            VersionScope::from_key(self.table.with_partition_name(self.partition)),
            VersionScope::for_directory(self.location),
        ]
    }
}

struct CachedListing {
    /// The files in the compact encoding.
    files: Box<[u8]>,
    version: Version,
    /// The value of [`ListingCache::elapsed_millis`] before the directory was listed.
    listed_at_millis: u64,
    max_staleness_millis: u64,
    reservation: Reservation,
}

#[derive(Clone)]
struct ReservationWeighter;

impl Weighter<ObjectId, Arc<CachedListing>> for ReservationWeighter {
    fn weight(&self, _: &ObjectId, listing: &Arc<CachedListing>) -> u64 {
        listing.reservation.bytes()
    }
}

pub struct ListingCache {
    entries: Cache<ObjectId, Arc<CachedListing>, ReservationWeighter, foldhash::fast::RandomState>,
    hosts: HostInterner,
    created_at: Instant,
    swept_at_millis: AtomicU64,
}

impl ListingCache {
    pub fn new(budget: &MemoryBudget) -> Self {
        // With a single shard, one large listing can use the whole capacity.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(1024)
            .weight_capacity(budget.limit_for(memory_fractions::LISTINGS))
            .build()
            .expect("the item capacity and the weight capacity are both set");
        Self {
            entries: Cache::with_options(
                options,
                ReservationWeighter,
                Default::default(),
                DefaultLifecycle::default(),
            ),
            hosts: HostInterner::default(),
            created_at: Instant::now(),
            swept_at_millis: AtomicU64::new(0),
        }
    }

    pub fn used_bytes(&self) -> u64 {
        self.entries.weight()
    }

    /// Returns the files of a cached listing that is valid in `versions` and younger than
    /// `max_staleness`. If another caller is listing the same directory, waits for its result.
    ///
    /// On a miss, returns `None`. If the request is admitted, first calls `list_directory`, which returns
    /// the files in the plain encoding, or `None` if they must not be cached.
    pub fn find_or_list<E>(
        &self,
        request: &ListingRequest<'_>,
        max_staleness: Duration,
        versions: &VersionTable,
        budget: &MemoryBudget,
        list_directory: impl FnOnce() -> Result<Option<Vec<u8>>, E>,
    ) -> Result<Option<Vec<u8>>, E> {
        let (key, scopes) = (request.cache_key(), request.version_scopes());
        let (requested_at_millis, max_staleness_millis) =
            (self.elapsed_millis(), max_staleness.as_millis() as u64);
        let guard = loop {
            match self.entries.get_value_or_guard(&key, Some(LISTING_WAIT_TIMEOUT)) {
                GuardResult::Value(listing)
                    if listing.version == versions.get_version(&scopes)
                        && requested_at_millis < listing.listed_at_millis + max_staleness_millis =>
                {
                    return Ok(decompress_listing(request.location, &listing.files, &self.hosts));
                }
                GuardResult::Value(stale) => {
                    _ = self.entries.remove_if(&key, |entry| Arc::ptr_eq(entry, &stale));
                }
                GuardResult::Guard(guard) if request.is_admitted => break guard,
                GuardResult::Guard(_) => return Ok(None),
                GuardResult::Timeout => return list_directory().map(|_| None),
            }
        };
        // Read the version first, so that a change during the listing invalidates the result.
        let (version, listed_at_millis) = (versions.get_version(&scopes), self.elapsed_millis());
        let files = list_directory()?
            .and_then(|plain| compress_listing(request.location, &plain, &self.hosts, budget));

        if let Some(files) = files
            && let entry_bytes = allocated_size(files.len()) + ENTRY_OVERHEAD_BYTES
            && entry_bytes <= self.entries.capacity()
            && let Some(reservation) = budget.reserve(entry_bytes)
        {
            _ = guard.insert(Arc::new(CachedListing {
                files: files[..].into(),
                version,
                listed_at_millis,
                max_staleness_millis,
                reservation,
            }));
        }
        Ok(None)
    }

    pub fn clear(&self) {
        self.entries.clear();
    }

    /// Adjusts the capacity to `budget`, and removes expired listings every five minutes. Call this once
    /// a second.
    pub fn run_maintenance(&self, budget: &MemoryBudget) {
        let now_millis = self.elapsed_millis();
        let start_sweep =
            |last_millis| (now_millis >= last_millis + SWEEP_INTERVAL_MILLIS).then_some(now_millis);
        if self.swept_at_millis.try_update(Relaxed, Relaxed, start_sweep).is_ok() {
            self.entries
                .retain(|_, listing| now_millis < listing.listed_at_millis + listing.max_staleness_millis);
        }
        // A catalog that was opened later may have set `nearside.memory-size`.
        let capacity_bytes = budget.limit_for(memory_fractions::LISTINGS);
        if self.entries.capacity() != capacity_bytes {
            self.entries.set_capacity(capacity_bytes);
        }
    }

    fn elapsed_millis(&self) -> u64 {
        self.created_at.elapsed().as_millis() as u64
    }
}
