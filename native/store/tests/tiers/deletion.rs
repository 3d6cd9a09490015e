//! Recovery from files that are deleted or replaced while the cache directory is in use.

use std::fs;
use std::path::Path;
use std::time::Duration;

use nearside_common::{Fault, FaultScope, Timestamp};
use nearside_store::{Directory, DirectoryError, DiskState, DiskWriter};

use crate::fixture::{Fixture, MB, wait_until};

const OBJECT_BYTES: u64 = 100_000;

/// Returns a store without a writer thread. Objects 0 to 19 are on its disk and not in memory.
fn open_warm_store(path: &Path) -> (Fixture, DiskWriter) {
    Fixture::on_disk(path, 16 * MB, 16 * MB).fill_objects(0..20, OBJECT_BYTES);
    Fixture::on_disk_without_thread(path, 16 * MB, 16 * MB)
}

fn tick_until_healthy(fixture: &Fixture, writer: &mut DiskWriter) {
    wait_until(|| {
        writer.tick(Timestamp::now());
        fixture.store.disks()[0].state() == DiskState::Healthy
    });
}

fn assert_recovers(delete_files: impl FnOnce(&Path), expected_hit_count: usize) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cache");
    let (fixture, mut writer) = open_warm_store(&path);
    delete_files(&path);
    writer.tick(Timestamp::now());
    assert_eq!(fixture.store.disks()[0].state(), DiskState::Missing);
    assert_eq!(fixture.store.disks()[0].used_bytes() == 0, expected_hit_count == 0);

    tick_until_healthy(&fixture, &mut writer);
    assert_eq!(fixture.count_hits(0..20, OBJECT_BYTES), expected_hit_count);
    assert_eq!([Fault::DiskError, Fault::Corruption].map(|fault| fixture.count_faults(fault)), [1, 0]);
    assert!(matches!(Directory::open(&path, 16 * MB, &FaultScope::default()), Err(DirectoryError::Locked)));
    for object_index in 100..110 {
        fixture.publish_range(object_index, 0..OBJECT_BYTES);
        writer.write_next_batch(Duration::ZERO);
    }
    drop((fixture, writer));

    let restarted = Fixture::on_disk(&path, 16 * MB, 16 * MB);
    assert_eq!(
        [restarted.count_hits(0..20, OBJECT_BYTES), restarted.count_hits(100..110, OBJECT_BYTES)],
        [expected_hit_count, 10]
    );
}

#[test]
fn deleted_directory_or_data_file_is_recreated_empty() {
    assert_recovers(|path| fs::remove_dir_all(path).unwrap(), 0);
    assert_recovers(|path| fs::remove_file(path.join("nearside/data-0")).unwrap(), 0);
}

#[test]
fn renamed_directory_or_replaced_data_file_is_recreated_empty() {
    assert_recovers(|path| fs::rename(path, path.with_extension("old")).unwrap(), 0);
    let replace_data_file = |path: &Path| {
        fs::copy(path.join("nearside/data-0"), path.join("copy")).unwrap();
        fs::rename(path.join("copy"), path.join("nearside/data-0")).unwrap();
    };
    assert_recovers(replace_data_file, 0);
}

#[test]
fn deleted_lock_or_format_file_is_recreated_and_the_data_is_retained() {
    for name in ["nearside/lock", "nearside/format"] {
        assert_recovers(|path| fs::remove_file(path.join(name)).unwrap(), 20);
    }
}

#[test]
fn directory_that_another_process_has_locked_stays_missing_until_it_is_released() {
    let directory = tempfile::tempdir().unwrap();
    let (fixture, mut writer) = open_warm_store(directory.path());
    fs::remove_dir_all(directory.path()).unwrap();
    let other_process = Fixture::on_disk(directory.path(), 16 * MB, 16 * MB);
    other_process.fill_objects(200..210, OBJECT_BYTES);
    (0..10).for_each(|_| writer.tick(Timestamp::now()));
    assert_eq!(fixture.store.disks()[0].state(), DiskState::Missing);
    drop(other_process);
    assert_eq!(Fixture::on_disk(directory.path(), 16 * MB, 16 * MB).count_hits(200..210, OBJECT_BYTES), 10);

    tick_until_healthy(&fixture, &mut writer);
}
