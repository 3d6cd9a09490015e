//! The eviction order when a tier is full.

use std::ops::Range;
use std::sync::Arc;

use nearside_common::{EvictionPriority, Timestamp};
use nearside_store::{EntryKind, EntryMetadata, Object, ReadOptions, ServedBytes};

use crate::fixture::{Fixture, MB, NO_EXPIRY, create_object, get_expected_bytes};

const OBJECT_BYTES: u64 = 100_000;

fn assert_hot_set_survives_scan(fixture: &Fixture) {
    fixture.fill_objects(0..60, OBJECT_BYTES);
    assert_eq!(fixture.count_hits(0..60, OBJECT_BYTES), 60);
    fixture.fill_objects(1000..4000, OBJECT_BYTES);
    assert_eq!(fixture.count_hits(0..60, OBJECT_BYTES), 60);
}

#[test]
fn hot_set_in_memory_survives_a_scan_ten_times_as_large() {
    assert_hot_set_survives_scan(&Fixture::in_memory(16 * MB));
}

#[test]
fn hot_set_on_disk_survives_a_scan_ten_times_as_large() {
    let directory = tempfile::tempdir().unwrap();
    assert_hot_set_survives_scan(&Fixture::on_disk(directory.path(), 8 * MB, 24 * MB));
}

fn fill_with_priority(fixture: &Fixture, object_index: u64, priority: EvictionPriority) {
    let fill = |bytes: &mut Vec<u8>| bytes.extend(get_expected_bytes(object_index, 0..OBJECT_BYTES));
    let mut entry = fixture
        .store
        .stage_entry(&create_object(object_index), 0..OBJECT_BYTES, Timestamp::now(), fill)
        .unwrap();
    entry.set_priority(priority);
    fixture.store.publish_entry(entry);
    fixture.wait_for_writes();
}

fn read_with_priority(fixture: &Fixture, object_index: u64, priority: EvictionPriority) {
    fixture.store.read_range(
        &create_object(object_index),
        0..OBJECT_BYTES,
        ReadOptions { expiry_cutoff: NO_EXPIRY, priority },
        &mut Vec::new(),
    );
}

#[test]
fn high_priority_fill_survives_a_scan_only_if_it_is_read() {
    let directory = tempfile::tempdir().unwrap();
    for fixture in [Fixture::in_memory(16 * MB), Fixture::on_disk(directory.path(), 8 * MB, 24 * MB)] {
        (0..40).for_each(|object_index| fill_with_priority(&fixture, object_index, EvictionPriority::High));
        (0..20).for_each(|object_index| read_with_priority(&fixture, object_index, EvictionPriority::High));
        fixture.fill_objects(1000..1600, OBJECT_BYTES);
        // Objects 20 and 21 may share a segment with objects that were read.
        assert_eq!(
            [fixture.count_hits(0..20, OBJECT_BYTES), fixture.count_hits(22..40, OBJECT_BYTES)],
            [20, 0]
        );
    }
}

#[test]
fn refill_soon_after_an_eviction_skips_probation_unless_it_is_superseded() {
    let directory = tempfile::tempdir().unwrap();
    for (fixture, overflow_count) in
        [(Fixture::in_memory(16 * MB), 200), (Fixture::on_disk(directory.path(), 8 * MB, 24 * MB), 300)]
    {
        fixture.fill_objects(0..overflow_count, OBJECT_BYTES);
        assert_eq!(fixture.count_hits(0..30, OBJECT_BYTES), 0);
        (0..15).for_each(|object_index| fill_with_priority(&fixture, object_index, EvictionPriority::Normal));
        (15..30).for_each(|object_index| {
            fill_with_priority(&fixture, object_index, EvictionPriority::Superseded);
        });
        fixture.fill_objects(1000..1600, OBJECT_BYTES);
        // Hash collisions overwrite a few ghosts.
        let [normal_hit_count, superseded_hit_count] =
            [0..15, 15..30].map(|object_indexes| fixture.count_hits(object_indexes, OBJECT_BYTES));
        assert!(
            normal_hit_count > 10 && superseded_hit_count == 0,
            "{normal_hit_count} normal and {superseded_hit_count} superseded_hit_count hits"
        );
    }
}

#[test]
fn low_priority_hit_counts_on_disk_if_the_entry_is_protected() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 24 * MB);
    let fill_columns = |object_indexes: Range<u64>| {
        fill_with_kind(&fixture, EntryKind::Column, object_indexes, OBJECT_BYTES);
    };
    fill_columns(0..200);
    // Partial reads do not promote the extents to memory.
    let options = ReadOptions { expiry_cutoff: NO_EXPIRY, priority: EvictionPriority::Low(Timestamp(1)) };
    (0..20).for_each(|object_index| {
        _ = fixture.store.read_range(
            &create_object(object_index),
            1..OBJECT_BYTES - 1,
            options,
            &mut Vec::new(),
        );
    });
    fill_columns(200..320);
    assert_eq!([fixture.count_hits(0..20, OBJECT_BYTES), fixture.count_hits(22..40, OBJECT_BYTES)], [20, 0]);
}

#[test]
fn highest_priority_fill_survives_a_scan_unread_and_an_early_low_priority_hit_is_ignored() {
    let directory = tempfile::tempdir().unwrap();
    for fixture in [Fixture::in_memory(16 * MB), Fixture::on_disk(directory.path(), 8 * MB, 24 * MB)] {
        for object_index in 0..20 {
            fill_with_priority(&fixture, object_index, EvictionPriority::Highest);
        }
        fixture.fill_objects(20..60, OBJECT_BYTES);
        for (object_indexes, fill_cutoff) in [(20..40, Timestamp::now()), (40..60, Timestamp(1))] {
            object_indexes.for_each(|object_index| {
                read_with_priority(&fixture, object_index, EvictionPriority::Low(fill_cutoff));
            });
        }
        fixture.fill_objects(1000..2000, OBJECT_BYTES);
        let [highest_hit_count, late_hit_count, early_hit_count] =
            [0..20, 20..40, 40..60].map(|object_indexes| fixture.count_hits(object_indexes, OBJECT_BYTES));
        // On disk, a few cold objects survive because they share a mostly hot segment.
        assert!(
            highest_hit_count == 20 && late_hit_count == 20 && early_hit_count < 5,
            "hit counts: {highest_hit_count}, {late_hit_count}, {early_hit_count}"
        );
    }
}

fn fill_with_kind(fixture: &Fixture, kind: EntryKind, object_indexes: Range<u64>, length: u64) {
    for base_object in object_indexes.map(create_object) {
        let metadata = Arc::new(EntryMetadata { kind, ..EntryMetadata::clone(&base_object.metadata) });
        fixture.publish_object_range(&Object { metadata, ..base_object }, 0..length, Timestamp::now());
        fixture.wait_for_writes();
    }
}

#[test]
fn footers_survive_a_scan_that_evicts_even_hot_data() {
    let directory = tempfile::tempdir().unwrap();
    for fixture in [Fixture::in_memory(16 * MB), Fixture::on_disk(directory.path(), 8 * MB, 24 * MB)] {
        fill_with_kind(&fixture, EntryKind::Footer, 0..100, 10_000);
        fixture.fill_objects(100..120, OBJECT_BYTES);
        assert_eq!(
            [fixture.count_hits(0..100, 10_000), fixture.count_hits(100..120, OBJECT_BYTES)],
            [100, 20]
        );
        // Each object is read immediately, so that it moves to the protected queue.
        for object_index in 1000..4000 {
            fixture.fill_objects(object_index..object_index + 1, OBJECT_BYTES);
            fixture.count_hits(object_index..object_index + 1, OBJECT_BYTES);
        }
        assert_eq!(
            [fixture.count_hits(0..100, 10_000), fixture.count_hits(100..120, OBJECT_BYTES)],
            [100, 0]
        );
    }
}

#[test]
fn unused_footers_do_not_displace_hot_data() {
    let directory = tempfile::tempdir().unwrap();
    for fixture in [Fixture::in_memory(16 * MB), Fixture::on_disk(directory.path(), 8 * MB, 24 * MB)] {
        fixture.fill_objects(0..40, OBJECT_BYTES);
        for iteration in 1..20 {
            assert_eq!(fixture.count_hits(0..40, OBJECT_BYTES), 40);
            fill_with_kind(&fixture, EntryKind::Footer, iteration * 100..iteration * 100 + 50, OBJECT_BYTES);
        }
    }
}

#[test]
fn demoted_entries_lose_their_frequency_in_both_tiers() {
    let directory = tempfile::tempdir().unwrap();
    for fixture in [Fixture::in_memory(16 * MB), Fixture::on_disk(directory.path(), 8 * MB, 24 * MB)] {
        fixture.fill_objects(0..40, OBJECT_BYTES);
        assert_eq!(fixture.count_hits(0..40, OBJECT_BYTES), 40);
        (20..40).for_each(|object_index| {
            fixture.store.demote_range(create_object(object_index).id, 0..OBJECT_BYTES);
        });
        (0..20).for_each(|object_index| {
            fixture.store.demote_range(create_object(object_index).id, OBJECT_BYTES..MB);
        });
        fixture.fill_objects(1000..1600, OBJECT_BYTES);
        // Objects 20 and 21 may share a segment with objects that were not demoted.
        assert_eq!(
            [fixture.count_hits(0..20, OBJECT_BYTES), fixture.count_hits(22..40, OBJECT_BYTES)],
            [20, 0]
        );
    }
}

#[test]
fn hot_entries_scattered_among_cold_ones_are_relocated() {
    let directory = tempfile::tempdir().unwrap();
    let count_hot_hits = |fixture: &Fixture| {
        (0..600)
            .step_by(10)
            .map(|object_index| fixture.count_hits(object_index..object_index + 1, 20_000))
            .sum::<usize>()
    };
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 16 * MB);
    fixture.fill_objects(0..600, 20_000);
    assert_eq!(count_hot_hits(&fixture), 60);
    fixture.fill_objects(1000..2600, OBJECT_BYTES);
    drop(fixture);
    assert_eq!(count_hot_hits(&Fixture::on_disk(directory.path(), 8 * MB, 16 * MB)), 60);
}

#[test]
fn new_working_set_displaces_one_that_is_no_longer_read() {
    let directory = tempfile::tempdir().unwrap();
    for (fixture, object_count) in
        [(Fixture::in_memory(16 * MB), 100), (Fixture::on_disk(directory.path(), 8 * MB, 32 * MB), 240)]
    {
        for working_set in [0..object_count, 1000..1000 + object_count] {
            for _pass in 0..6 {
                for object_index in working_set.clone().filter(|object_index| {
                    fixture.count_hits(*object_index..object_index + 1, OBJECT_BYTES) == 0
                }) {
                    fixture.fill_objects(object_index..object_index + 1, OBJECT_BYTES);
                }
            }
            assert_eq!(fixture.count_hits(working_set, OBJECT_BYTES), object_count as usize);
        }
    }
}

#[test]
fn data_that_is_read_often_is_promoted_from_disk_to_a_full_memory_tier() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 64 * MB);
    fixture.fill_objects(0..300, OBJECT_BYTES);
    let reads = [(); 3].map(|()| fixture.read_range(0, 0..OBJECT_BYTES));
    let (from_disk, from_memory) = (
        ServedBytes { disk_bytes: OBJECT_BYTES, ..ServedBytes::default() },
        ServedBytes { memory_bytes: OBJECT_BYTES, ..ServedBytes::default() },
    );
    assert_eq!(reads, [from_disk, from_disk, from_memory]);
}

#[test]
fn expired_entries_miss_in_both_tiers() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 16 * MB);
    fixture.fill_objects(0..1, OBJECT_BYTES);
    let now = Timestamp::now();
    assert_eq!(
        fixture.store.read_range(&create_object(0), 0..OBJECT_BYTES, now, &mut Vec::new()).total_bytes(),
        0
    );
    assert_eq!(fixture.count_hits(0..1, OBJECT_BYTES), 1);
    assert_eq!(
        fixture.store.find_gaps(create_object(0).id, 0..OBJECT_BYTES, now).first(),
        Some(&(0..OBJECT_BYTES))
    );
}
