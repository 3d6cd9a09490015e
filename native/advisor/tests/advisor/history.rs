//! Recording and loading of history files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nearside_advisor::{ClusterProfile, History, HistoryRecorder, get_history_directory};
use nearside_common::MemoryBudget;

use crate::fixture::{Fixture, MB, RecurringScan, create_scan, format_partition_name, get_day_start};

fn list_files(fixture: &Fixture) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(fixture.directory()).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn scans_round_trip_and_repeated_scans_take_few_bytes() {
    let fixture = Fixture::new(&[RecurringScan::new("orders", 30, 1000), RecurringScan::new("shops", 0, 10)]);
    let history = fixture.load_history();
    assert_eq!([history.scan_count(), history.table_count(), history.partition_count()], [14_140, 2, 44]);
    assert_eq!((history.sum_read_bytes(get_day_start(3)..get_day_start(4)) / MB as f64).round(), 30_010.0);
    assert_eq!(history.cluster().capacity_bytes, 100 * MB);
    assert!(list_files(&fixture).iter().all(|file| fs::metadata(file).unwrap().len() < 12 * 1010));
}

#[test]
fn fourteen_days_before_today_are_retained() {
    let fixture = Fixture::new(&[RecurringScan { days: 0..20, ..RecurringScan::new("orders", 1, 1) }]);
    fixture.recorder.delete_expired_files(get_day_start(20)).unwrap();
    assert_eq!(fixture.load_history().start_time(), get_day_start(6));
}

#[test]
fn corruption_skips_only_the_rest_of_its_file_and_is_reported() {
    let fixture = Fixture::new(&[RecurringScan { days: 0..2, ..RecurringScan::new("orders", 2, 2) }]);
    let first_file = &list_files(&fixture)[0];
    let original = fs::read(first_file).unwrap();
    for offset in 0..original.len() {
        let mut flipped = original.clone();
        flipped[offset] ^= 0x10;
        // A file that contains only the 12-byte header is valid.
        for corrupt in [&flipped[..], &original[..offset]].into_iter().filter(|bytes| bytes.len() != 12) {
            fs::write(first_file, corrupt).unwrap();
            let history = fixture.load_history();
            assert_eq!((history.scan_count(), history.warnings().len()), (2, 1), "at offset {offset}");
        }
    }
}

#[test]
fn unsupported_version_is_reported() {
    let fixture = Fixture::new(&[]);
    fs::write(fixture.directory().join("1.history"), b"nsaccess\x02\0\0\0").unwrap();
    assert!(
        fixture.load_history().warnings()[0]
            .ends_with("has format version 2, but this release reads only version 1")
    );
}

#[test]
fn restart_appends_to_the_history_in_a_private_directory() {
    let (state_directory, budget) = (tempfile::tempdir().unwrap(), MemoryBudget::new(64 * MB));
    let directory = state_directory.path().join("history/hive");
    for _ in 0..2 {
        let recorder = HistoryRecorder::new(directory.clone());
        recorder.record_scan(
            &create_scan("orders", 0, "a", &[format_partition_name(0, 0)]),
            get_day_start(0),
            &budget,
        );
        recorder.save(ClusterProfile::default(), get_day_start(0), &budget).unwrap();
    }
    let history = History::load(&directory, None);
    assert_eq!([history.scan_count(), history.partition_count()], [2, 1]);
    assert_eq!(fs::metadata(&directory).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn recording_and_loading_stay_within_the_memory_budget() {
    let (fixture, budget) = (Fixture::new(&[]), MemoryBudget::new(8 * MB));
    let (baseline_bytes, mut peak_bytes) = (budget.used_bytes(), 0);
    let record_unique_scan = |scan: u32| {
        let names: Vec<_> = (0..100).map(|shop| format!("shop={scan}-{shop}")).collect();
        fixture.recorder.record_scan(
            &create_scan("orders", 0, "a", &names),
            get_day_start(0).saturating_add(Duration::from_secs(scan.into())),
            &budget,
        );
    };
    for scan in 0..800 {
        record_unique_scan(scan);
        peak_bytes = peak_bytes.max(budget.used_bytes() - baseline_bytes);
        if fixture.recorder.is_near_memory_limit(&budget) {
            fixture.recorder.save(ClusterProfile::default(), get_day_start(0), &budget).unwrap();
        }
    }
    assert!((1..=MB / 2).contains(&peak_bytes) && fixture.recorder.skipped_scan_count() == 0);
    (800..900).for_each(record_unique_scan);
    assert!(budget.used_bytes() - baseline_bytes <= MB / 2 && fixture.recorder.skipped_scan_count() > 0);

    let history = History::load(fixture.directory(), Some(&budget));
    assert!(history.start_time() > get_day_start(0) && history.scan_count() > 100);
    assert!(
        history.warnings()[0].starts_with("Cannot reserve memory for the")
            && history.warnings()[0].ends_with("Increase nearside.memory-size.")
    );
}

#[test]
fn deleted_directory_is_recreated_and_holds_only_later_scans() {
    let (state_directory, budget) = (tempfile::tempdir().unwrap(), MemoryBudget::new(64 * MB));
    let directory = state_directory.path().join("history/hive");
    let recorder = HistoryRecorder::new(directory.clone());
    let record_and_save = || {
        recorder.restart_if_deleted();
        recorder.record_scan(
            &create_scan("orders", 0, "a", &[format_partition_name(0, 0)]),
            get_day_start(0),
            &budget,
        );
        recorder.save(ClusterProfile::default(), get_day_start(0), &budget).unwrap();
    };
    record_and_save();
    fs::remove_dir_all(state_directory.path()).unwrap();
    record_and_save();
    record_and_save();
    let history = History::load(&directory, None);
    assert_eq!((history.scan_count(), history.warnings().len(), recorder.skipped_scan_count()), (2, 0, 0));
}

/// Existing state directories use these names, so the escaping must not change.
#[test]
fn directory_name_escapes_only_percent_slash_and_dot() {
    assert_eq!(
        get_history_directory(Path::new("state"), "../é 5%"),
        Path::new("state/history/%2E%2E%2Fé 5%25")
    );
}
