//! The persistence of a cache directory across restarts.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nearside_common::{Fault, FaultScope};
use nearside_store::{Directory, DirectoryError};

use crate::fixture::{Fixture, MB};

#[test]
fn any_subrange_of_filled_objects_is_served_after_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let length = 3 * MB + 17;
    Fixture::on_disk(directory.path(), 16 * MB, 32 * MB).fill_objects(0..9, length);

    let fixture = Fixture::on_disk(directory.path(), 16 * MB, 32 * MB);
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let (start, max_length_log2) = (random.u64(0..length), random.u32(1..=22));
        let end = length.min(start + random.u64(1..1 << max_length_log2));
        assert_eq!(fixture.read_range(random.u64(0..9), start..end).total_bytes(), end - start);
    }
    assert_eq!(fixture.read_range(0, length - 1..length + 5).total_bytes(), 1);
    assert_eq!(fixture.count_faults(Fault::Corruption), 0);
}

#[test]
fn resized_directory_retains_the_segments_that_fit() {
    let directory = tempfile::tempdir().unwrap();
    Fixture::on_disk(directory.path(), 16 * MB, 32 * MB).fill_objects(0..28, MB);
    assert_eq!(Fixture::on_disk(directory.path(), 16 * MB, 500 * MB).count_hits(0..28, MB), 28);
    assert_eq!(Fixture::on_disk(directory.path(), 16 * MB, 16 * MB).count_hits(0..28, MB), 15);
    assert!(fs::metadata(directory.path().join("nearside/data-0")).unwrap().len() < 16 * MB);
}

#[test]
fn directory_is_private_and_has_one_owner_at_a_time() {
    let directory = tempfile::tempdir().unwrap();
    let open_directory = || Directory::open(directory.path(), 16 * MB, &FaultScope::default());
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 16 * MB);
    assert_eq!(fs::metadata(directory.path().join("nearside")).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(matches!(open_directory(), Err(DirectoryError::Locked)));
    drop(fixture);
    assert!(open_directory().is_ok());
}

#[test]
fn newer_format_is_rejected_and_not_modified() {
    let directory = tempfile::tempdir().unwrap();
    Fixture::on_disk(directory.path(), 8 * MB, 16 * MB).fill_objects(0..1, MB);
    let format_path = directory.path().join("nearside/format");
    let (current_format, mut newer_format) =
        (fs::read(&format_path).unwrap(), b"nearside\x02\0\0\0".to_vec());
    newer_format.extend(crc_fast::crc32_iscsi(&newer_format).to_le_bytes());
    fs::write(&format_path, newer_format).unwrap();

    let result = Directory::open(directory.path(), 16 * MB, &FaultScope::default());
    assert!(matches!(result, Err(DirectoryError::UnknownFormat(2))));
    fs::write(&format_path, current_format).unwrap();
    assert_eq!(Fixture::on_disk(directory.path(), 8 * MB, 16 * MB).count_hits(0..1, MB), 1);
}
