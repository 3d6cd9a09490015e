//! Hits, misses and invalidation in the listing cache.

use std::convert::Infallible;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::BufMut;
use nearside_common::{MemoryBudget, TableKey};
use nearside_metadata::{ListingCache, ListingRequest, VersionScope, VersionTable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HOUR: Duration = Duration::from_hours(1);

/// A block's offset, length and host names.
type Block = (u64, u64, Vec<String>);

/// A file's path, length, modification time and blocks.
type File = (String, u64, u64, Vec<Block>);

/// Returns the plain encoding of `files`.
fn encode_files(files: &[File]) -> Vec<u8> {
    let mut output = Vec::new();
    let put_string = |output: &mut Vec<u8>, string: &str| {
        output.put_u32(string.len() as u32);
        output.put_slice(string.as_bytes());
    };
    for (path, file_length, modification_time, blocks) in files {
        put_string(&mut output, path);
        output.put_u64(*file_length);
        output.put_u64(*modification_time);
        output.put_u32(blocks.len() as u32);
        for (offset, block_length, hosts) in blocks {
            output.put_u64(*offset);
            output.put_u64(*block_length);
            output.put_u32(hosts.len() as u32);
            hosts.iter().for_each(|host| put_string(&mut output, host));
        }
    }
    output
}

fn create_listing(file_count: u64) -> Vec<u8> {
    let create_file =
        |index: u64| (format!("hdfs://a/t/{:x}", index.wrapping_mul(u64::MAX / 77)), index, 5, Vec::new());
    encode_files(&(0..file_count).map(create_file).collect::<Vec<_>>())
}

fn create_request() -> ListingRequest<'static> {
    ListingRequest {
        catalog_id: 1,
        table: TableKey::new("s", "t"),
        partition: "dt=1",
        location: "hdfs://a/t",
        user: "",
        is_admitted: true,
    }
}

struct Fixture {
    budget: MemoryBudget,
    versions: VersionTable,
    cache: ListingCache,
}

impl Fixture {
    fn new() -> Self {
        let budget = MemoryBudget::new(MemoryBudget::MIN_BYTES);
        Self { versions: VersionTable::new(&budget), cache: ListingCache::new(&budget), budget }
    }

    fn find_or_list(
        &self,
        request: ListingRequest<'_>,
        max_staleness: Duration,
        list_directory: impl FnOnce() -> Vec<u8>,
    ) -> Option<Vec<u8>> {
        let list_directory = || Ok::<_, Infallible>(Some(list_directory()));
        self.cache
            .find_or_list(&request, max_staleness, &self.versions, &self.budget, list_directory)
            .unwrap()
    }

    /// Returns whether `request` is a hit. A miss fills the cache.
    fn check_hit(&self, request: ListingRequest<'_>) -> bool {
        self.find_or_list(request, HOUR, || create_listing(3)).is_some()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn cached_listing_equals_the_original(files in prop::collection::vec(
        ("(hdfs://a/t)?[ab/é]{0,6}", any::<u64>(), any::<u64>(), prop::collection::vec(
            (any::<u64>(), any::<u64>(), prop::collection::vec("[xy]{0,3}", 0..4)), 0..3)), 0..12)
    ) {
        let (fixture, listing) = (Fixture::new(), encode_files(&files));
        prop_assert_eq!(fixture.find_or_list(create_request(), HOUR, || listing.clone()), None);
        prop_assert_eq!(fixture.find_or_list(create_request(), HOUR, || unreachable!()), Some(listing));
    }
}

#[test]
fn listing_is_invalidated_by_its_own_scopes_only() {
    let (fixture, request) = (Fixture::new(), create_request());
    let table = request.table;
    assert_eq!([fixture.check_hit(request), fixture.check_hit(request)], [false, true]);
    for scope in [
        VersionScope::from_key(table),
        VersionScope::from_key(table.with_partition_name("dt=1")),
        VersionScope::for_directory("hdfs://a/t/"),
    ] {
        fixture.versions.increment_version(scope);
        assert_eq!([fixture.check_hit(request), fixture.check_hit(request)], [false, true]);
    }
    fixture.versions.increment_partition_version(table, table.with_partition_name("dt=2"));
    fixture.versions.increment_version(VersionScope::from_key(TableKey::new("s", "other")));
    assert!(fixture.check_hit(request));
    fixture.versions.increment_all_versions();
    assert!(!fixture.check_hit(request));
}

#[test]
fn change_during_a_listing_invalidates_the_listing() {
    let (fixture, request) = (Fixture::new(), create_request());
    fixture.find_or_list(request, HOUR, || {
        fixture.versions.increment_version(VersionScope::from_key(request.table));
        create_listing(3)
    });
    assert!(!fixture.check_hit(request));
}

#[test]
fn listing_is_served_only_to_the_same_user_and_catalog_within_the_maximum_staleness() {
    let (fixture, request) = (Fixture::new(), create_request());
    fixture.check_hit(request);
    assert!(!fixture.check_hit(ListingRequest { user: "bob", ..request }));
    assert!(!fixture.check_hit(ListingRequest { catalog_id: 2, ..request }));
    std::thread::sleep(Duration::from_millis(5));
    assert_eq!(fixture.find_or_list(request, Duration::from_millis(3), || create_listing(1)), None);
}

#[test]
fn concurrent_misses_share_one_listing() {
    let (fixture, call_count, barrier) = (Fixture::new(), AtomicUsize::new(0), Barrier::new(32));
    let list_directory = || {
        call_count.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis(20));
        create_listing(3)
    };
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                barrier.wait();
                let cached = fixture.find_or_list(create_request(), HOUR, list_directory);
                assert!(cached.is_none_or(|cached| cached == create_listing(3)));
            });
        }
    });
    assert_eq!(call_count.into_inner(), 1);
}

#[test]
fn failed_listing_is_not_cached() {
    let (fixture, request) = (Fixture::new(), create_request());
    let result =
        fixture.cache.find_or_list(&request, HOUR, &fixture.versions, &fixture.budget, || Err("denied"));
    assert_eq!(result, Err("denied"));
    assert!(!fixture.check_hit(request));
}

#[test]
fn million_files_stay_within_a_small_budget_and_no_listing_is_truncated() {
    let (fixture, listing) = (Fixture::new(), create_listing(1000));
    for catalog_id in (0..1000).chain(0..1000) {
        let cached =
            fixture.find_or_list(ListingRequest { catalog_id, ..create_request() }, HOUR, || listing.clone());
        assert!(cached.is_none_or(|cached| cached == listing));
        assert!(fixture.cache.used_bytes() <= MemoryBudget::MIN_BYTES / 4);
        assert!(fixture.cache.used_bytes() < fixture.budget.used_bytes());
    }
    assert!(fixture.cache.used_bytes() > MemoryBudget::MIN_BYTES / 8);

    // A listing that exceeds the capacity is never cached.
    let request = ListingRequest { user: "all", ..create_request() };
    for _ in 0..2 {
        assert_eq!(fixture.find_or_list(request, HOUR, || create_listing(200_000)), None);
    }
}
