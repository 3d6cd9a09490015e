//! Expired and invalidated data is purged from disk without being read.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nearside_common::{Epoch, TableKey, Timestamp};
use nearside_store::{EntryMetadata, InspectionDepth, Inspector, Object};

use crate::fixture::{Fixture, MB, create_object, get_expected_bytes, wait_until};

const OBJECT_BYTES: u64 = 40_000;
const DAY: Duration = Duration::from_hours(24);

fn open_store(path: &Path) -> Fixture {
    Fixture::on_disk(path, 16 * MB, 16 * MB)
}

fn create_object_with(object_index: u64, modify_metadata: impl FnOnce(&mut EntryMetadata)) -> Object {
    let mut object = create_object(object_index);
    modify_metadata(Arc::make_mut(&mut object.metadata));
    object
}

/// Publishes `object` with distinctive contents, because the contents of the other objects overlap.
fn publish_secret(fixture: &Fixture, object: &Object, filled_at: Timestamp) {
    let fill = |bytes: &mut Vec<u8>| bytes.extend(b"secret".iter().cycle().take(OBJECT_BYTES as usize));
    fixture.store.publish_entry(fixture.store.stage_entry(object, 0..OBJECT_BYTES, filled_at, fill).unwrap());
}

fn data_file_contains(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path.join("nearside/data-0")).unwrap().windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn dropped_table_is_purged_with_its_name_and_other_tables_are_retained() {
    let directory = tempfile::tempdir().unwrap();
    let (path, fixture) = (directory.path(), open_store(directory.path()));
    fixture.retention.set_ttl("hive", DAY);
    let create_dropped_object = |object_index, epoch| {
        create_object_with(object_index, |metadata| {
            (metadata.table, metadata.epoch) = ("salaries".into(), epoch);
        })
    };
    for object_index in 0..50 {
        fixture.publish_range(object_index, 0..OBJECT_BYTES);
        publish_secret(&fixture, &create_dropped_object(100 + object_index, Epoch(0)), Timestamp::now());
        fixture.wait_for_writes();
    }
    assert!(data_file_contains(path, b"secret") && data_file_contains(path, b"salaries"));

    let epoch = Epoch(0).advance(SystemTime::now());
    fixture.retention.record_invalidation("hive", TableKey::new("sales", "salaries"), epoch);
    publish_secret(&fixture, &create_dropped_object(200, Epoch(0)), Timestamp::now());
    fixture.wait_for_writes();
    wait_until(|| !data_file_contains(path, b"secret") && !data_file_contains(path, b"salaries"));

    fixture.publish_object_range(&create_dropped_object(50, epoch), 0..OBJECT_BYTES, Timestamp::now());
    drop(fixture);
    assert_eq!(open_store(path).count_hits(0..51, OBJECT_BYTES), 51);
    let inspector = Inspector::open(path).unwrap();
    let extents: Vec<_> =
        inspector.inspect_segments(InspectionDepth::Data).flat_map(|segment| segment.extents).collect();
    assert!(extents.len() >= 51 && extents.iter().all(|extent| !extent.is_corrupt));
}

#[test]
fn each_namespace_expires_by_its_ttl_after_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let (path, fixture) = (directory.path(), open_store(directory.path()));
    let filled_at = Timestamp::now().saturating_sub(2 * DAY);
    fixture.publish_object_range(&create_object(0), 0..OBJECT_BYTES, filled_at);
    publish_secret(
        &fixture,
        &create_object_with(100, |metadata| metadata.namespace = "short_ttl".into()),
        filled_at,
    );
    drop(fixture);

    let fixture = open_store(path);
    fixture.retention.set_ttl("hive", 3 * DAY);
    assert!(data_file_contains(path, b"secret"));
    fixture.retention.set_ttl("short_ttl", DAY);
    wait_until(|| !data_file_contains(path, b"secret"));
    assert!(data_file_contains(path, get_expected_bytes(0, 0..1000)));
    assert_eq!(fixture.read_range(0, 0..OBJECT_BYTES).disk_bytes, OBJECT_BYTES);
}

#[test]
fn disk_space_is_freed_when_all_data_expires() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = open_store(directory.path());
    fixture.fill_objects(0..100, OBJECT_BYTES);
    let measure_allocated_bytes = || Inspector::open(directory.path()).unwrap().allocated_bytes().unwrap();
    assert!(measure_allocated_bytes() > 100 * OBJECT_BYTES);
    fixture.retention.set_ttl("hive", Duration::from_secs(2));
    // The file system may retain one block of metadata.
    wait_until(|| fixture.store.disks()[0].used_bytes() == 0 && measure_allocated_bytes() <= 4096);
}
