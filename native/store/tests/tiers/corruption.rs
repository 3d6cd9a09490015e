//! Corrupt files cause misses and increment a fault counter. `Fixture::read_range` verifies every byte.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use nearside_common::Fault;

use crate::fixture::{Fixture, MB, NO_EXPIRY, create_object};

const OBJECT_BYTES: u64 = 50_000;
const SEGMENT_BYTES: u64 = 256 << 10;

fn open_store(path: &Path) -> Fixture {
    Fixture::on_disk(path, 16 * MB, 16 * MB)
}

fn open_data_file(path: &Path) -> File {
    File::options().read(true).write(true).open(path.join("nearside/data-0")).unwrap()
}

fn flip_bit(file: &File, position: u64) {
    let mut byte = [0];
    file.read_exact_at(&mut byte, position).unwrap();
    file.write_all_at(&[byte[0] ^ 4], position).unwrap();
}

/// Fills 20 objects, applies `corrupt_files` while the store is closed, and returns the number of objects
/// that still hit. Asserts that the corruption is counted and that the other objects can be refilled.
fn count_hits_after_corruption(corrupt_files: impl FnOnce(&Path)) -> usize {
    let directory = tempfile::tempdir().unwrap();
    open_store(directory.path()).fill_objects(0..20, OBJECT_BYTES);
    corrupt_files(directory.path());

    let fixture = open_store(directory.path());
    let hit_count = fixture.count_hits(0..20, OBJECT_BYTES);
    assert!(fixture.count_faults(Fault::Corruption) > 0);
    fixture.fill_objects(0..20, OBJECT_BYTES);
    drop(fixture);
    assert_eq!(open_store(directory.path()).count_hits(0..20, OBJECT_BYTES), 20);
    hit_count
}

#[test]
fn flipped_data_bit_loses_only_its_entry() {
    for position in [0, 4095, 4096, 4103, 70_000] {
        assert_eq!(count_hits_after_corruption(|path| flip_bit(&open_data_file(path), position)), 19);
    }
}

#[test]
fn flipped_index_bit_loses_at_most_its_segment() {
    for offset_from_end in [1, 5, 9, 16, 17, 60] {
        assert!((14..20).contains(&count_hits_after_corruption(|path| flip_bit(
            &open_data_file(path),
            SEGMENT_BYTES - offset_from_end
        ))));
    }
}

#[test]
fn misplaced_chunk_is_a_miss() {
    let copy_second_chunk_over_first = |path: &Path| {
        let mut chunk = [0; 4104];
        open_data_file(path).read_exact_at(&mut chunk, 4104).unwrap();
        open_data_file(path).write_all_at(&chunk, 0).unwrap();
    };
    assert_eq!(count_hits_after_corruption(copy_second_chunk_over_first), 19);
}

#[test]
fn truncated_file_retains_its_complete_segments() {
    assert_eq!(
        count_hits_after_corruption(|path| open_data_file(path).set_len(2 * SEGMENT_BYTES + 100).unwrap()),
        10
    );
}

#[test]
fn deleted_data_file_starts_empty() {
    assert_eq!(count_hits_after_corruption(|path| fs::remove_file(path.join("nearside/data-0")).unwrap()), 0);
}

#[test]
fn corrupt_format_file_starts_empty() {
    assert_eq!(
        count_hits_after_corruption(|path| fs::write(path.join("nearside/format"), "nearside?").unwrap()),
        0
    );
}

#[test]
fn file_truncated_while_in_use_misses() {
    let directory = tempfile::tempdir().unwrap();
    open_store(directory.path()).fill_objects(0..20, OBJECT_BYTES);
    let fixture = open_store(directory.path());
    open_data_file(directory.path()).set_len(0).unwrap();
    assert_eq!(fixture.count_hits(0..20, OBJECT_BYTES), 0);
    assert_eq!(fixture.count_faults(Fault::Corruption), 20);
}

#[test]
fn entry_with_a_flipped_bit_is_not_loaded() {
    for position in [0, 2 * SEGMENT_BYTES + 100_000] {
        let directory = tempfile::tempdir().unwrap();
        open_store(directory.path()).fill_objects(0..1, MB);
        flip_bit(&open_data_file(directory.path()), position);
        let fixture = open_store(directory.path());
        assert!(fixture.store.load_entry(&create_object(0), 0..MB, NO_EXPIRY).is_none());
        assert_eq!(fixture.count_faults(Fault::Corruption), 1);
    }
}
