//! `inspect` and `verify`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nearside_common::{Epoch, MemoryBudget};
use nearside_store::{Directory, Disk, EntryKind, EntryMetadata, Object, Store, StoreContext};

use crate::process::run_nearside;

/// Returns the exit exit_code and the output of `subcommand`, with consecutive spaces collapsed.
fn run_subcommand(subcommand: &str, paths: &[&Path]) -> (i32, String) {
    let (exit_code, text) = run_nearside(|command| command.arg(subcommand).args(paths)).into_code_and_text();
    (exit_code, text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
}

/// Writes three entries. The returned store holds the directory's lock until it is dropped.
fn populate_cache(path: &Path) -> Store {
    let context = Arc::new(StoreContext::new(MemoryBudget::MIN_BYTES));
    let directory = Directory::open(path, 16 << 20, context.faults()).unwrap();
    let geometry = directory.geometry();
    let (disk, mut writer) =
        Disk::new(String::new(), Box::new(directory), geometry, Arc::clone(&context), Arc::default())
            .unwrap();
    let store = Store::new(context, vec![Arc::new(disk)]);
    writer.recover();
    for (id, kind, table) in [
        (1, EntryKind::FileRange, "orders"),
        (2, EntryKind::FileRange, "orders"),
        (3, EntryKind::Column, "\x1b[2J"),
    ] {
        let [namespace, schema, table, partition] = ["hive", "sales", table, ""].map(Box::from);
        let metadata = Arc::new(EntryMetadata { kind, namespace, schema, table, partition, epoch: Epoch(0) });
        let filled_at = (SystemTime::now() - Duration::from_hours(49)).into();
        let entry = store.stage_entry(&Object { id: id.into(), metadata }, 0..10_240, filled_at, |bytes| {
            bytes.resize(10_240, 7);
        });
        store.publish_entry(entry.unwrap());
    }
    writer.write_next_batch(Duration::ZERO);
    store
}

#[test]
fn inspect_lists_tables_and_layers_of_a_directory_in_use() {
    let directory = tempfile::tempdir().unwrap();
    let _store = populate_cache(directory.path());
    for path in [directory.path(), &directory.path().join("nearside")] {
        let (exit_code, text) = run_subcommand("inspect", &[path]);
        assert_eq!(exit_code, 0);
        assert!(text.contains("30.0 KiB in 3 entries"), "{text}");
        assert!(text.contains("hive sales.orders pages 2 20.0 KiB 2d"), "{text}");
        assert!(text.contains(r"hive sales.\u{1b}[2J columns 1 10.0 KiB 2d"), "{text}");
    }
}

#[test]
fn verify_detects_corruption_and_reports_its_location() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path();
    populate_cache(path);
    let assert_verify_output = |expected_code, expected: &str| {
        let (exit_code, text) = run_subcommand("verify", &[path]);
        assert!(exit_code == expected_code && text.contains(expected), "{exit_code}: {text}");
    };
    assert_verify_output(0, "sound: 30.0 KiB in 3 entries");

    let data_file = File::options().write(true).open(path.join("nearside/data-0")).unwrap();
    data_file.write_all_at(&[0], 5000).unwrap();
    assert_verify_output(1, "hive sales.orders pages 2 1");
    data_file.write_all_at(&[0xff], (256 << 10) - 20).unwrap();
    assert_verify_output(1, "the index of segment 0 is damaged");
    data_file.set_len(0).unwrap();
    assert_verify_output(1, "the index of segment 1 cannot be read");
    fs::write(path.join("nearside/format"), "?").unwrap();
    assert_verify_output(1, "the format file is damaged");
}

#[test]
fn directory_without_a_cache_is_reported_and_unmodified_and_others_are_still_verified() {
    let [empty, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    populate_cache(cache.path());
    let (exit_code, text) = run_subcommand("verify", &[empty.path(), cache.path()]);
    assert!(
        exit_code == 2 && text.contains("contains no Nearside cache") && text.contains("sound"),
        "{exit_code}: {text}"
    );
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}
