//! Loading whole entries, and removing entries from the tiers.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use nearside_common::Timestamp;
use nearside_store::{Entry, ServedBytes};

use crate::fixture::{Fixture, MB, NO_EXPIRY, create_object, get_expected_bytes};

fn open_store(path: &Path) -> Fixture {
    Fixture::on_disk(path, 8 * MB, 16 * MB)
}

/// Loads an entry and verifies its bytes.
fn load_verified(fixture: &Fixture, object_index: u64, range: Range<u64>) -> Option<Arc<Entry>> {
    let entry = fixture.store.load_entry(&create_object(object_index), range.clone(), NO_EXPIRY);
    entry.inspect(|entry| {
        assert!(
            entry.bytes() == get_expected_bytes(object_index, range),
            "object {object_index} has incorrect bytes"
        );
    })
}

#[test]
fn load_from_memory_shares_the_entry_that_has_exactly_the_range() {
    let fixture = Fixture::in_memory(8 * MB);
    fixture.publish_range(0, 0..1000);
    assert!(Arc::ptr_eq(
        &load_verified(&fixture, 0, 0..1000).unwrap(),
        &load_verified(&fixture, 0, 0..1000).unwrap()
    ));
    assert!([0..999, 1..1000, 0..1001].into_iter().all(|range| load_verified(&fixture, 0, range).is_none()));
}

#[test]
fn load_joins_an_entry_from_several_segments_and_caches_it_in_memory() {
    let directory = tempfile::tempdir().unwrap();
    open_store(directory.path()).fill_objects(0..1, 2 * MB);
    let fixture = open_store(directory.path());
    assert!(load_verified(&fixture, 0, MB..2 * MB).is_some());
    assert_eq!(fixture.read_range(0, MB..2 * MB), ServedBytes { memory_bytes: MB, ..ServedBytes::default() });
    assert!(load_verified(&fixture, 0, 2 * MB..3 * MB).is_none());
}

#[test]
fn loaded_entries_survive_eviction_and_stay_reserved_until_they_are_dropped() {
    let directory = tempfile::tempdir().unwrap();
    open_store(directory.path()).fill_objects(0..10, MB);
    let fixture = open_store(directory.path());
    let pinned_entries: Vec<_> =
        (0..10).map_while(|object_index| load_verified(&fixture, object_index, 0..MB)).collect();
    assert!((5..8).contains(&pinned_entries.len()));
    assert!(pinned_entries[0].bytes() == get_expected_bytes(0, 0..MB));
    drop(pinned_entries);
    assert!(load_verified(&fixture, 9, 0..MB).is_some());
}

#[test]
fn load_ignores_expired_entries_in_both_tiers() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = open_store(directory.path());
    fixture.fill_objects(0..1, 1000);
    let now = Timestamp::now();
    assert!(fixture.store.load_entry(&create_object(0), 0..1000, now).is_none());
}

#[test]
fn remove_hides_only_the_overlapping_entries_in_both_tiers() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = open_store(directory.path());
    [0..1000, 1000..2000, 2000..3000].into_iter().for_each(|range| fixture.publish_range(0, range));
    fixture.fill_objects(1..2, 3000);
    fixture.store.remove_range(create_object(0).id, 1500..2000);
    assert_eq!(
        [0, 1000, 2000].map(|start| fixture.read_range(0, start..3000).total_bytes()),
        [1000, 0, 1000]
    );
    assert_eq!(fixture.count_hits(1..2, 3000), 1);
}

#[test]
fn entry_published_after_a_remove_is_recovered_instead_of_the_removed_one() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = open_store(directory.path());
    fixture.store.publish_entry(
        fixture
            .store
            .stage_entry(&create_object(0), 0..2000, Timestamp::now(), |bytes| bytes.resize(2000, 0))
            .unwrap(),
    );
    fixture.wait_for_writes();
    fixture.store.remove_range(create_object(0).id, 0..MB);
    fixture.fill_objects(0..1, 1000);
    drop(fixture);
    assert_eq!(open_store(directory.path()).read_range(0, 0..2000).total_bytes(), 1000);
}
