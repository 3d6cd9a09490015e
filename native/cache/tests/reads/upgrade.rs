//! Cache directories and state files of release 0.1.0 are still served, and their invalidations still apply.
//!
//! That release wrote the directories in `fixtures/release-0.1.0`, for a catalog named `hive`. Each `data-0`
//! was then compressed with gzip. Never regenerate them with later code.
//!
//! | Directory | Contents |
//! |---|---|
//! | `worker` | A 16 MiB disk with one file of each table or partition below. It has received no invalidation |
//! | `coordinator` | The epochs file, after the drops and invalidations below |
//! | `client` | A Hadoop client's disk and invalidated paths. It has not purged any entry |
//!
//! | Table, partition or path | History |
//! |---|---|
//! | `orders` | A 128 KiB ORC file, of which the last 16 KiB and the first 10,000 bytes were read |
//! | `iceberg`, `impersonated` | Read with a content id, and as a user |
//! | `events` partition `day=2`, `/valid` | Read |
//! | `dropped`, `events` partition `day=1` | Read, and then dropped |
//! | `invalidated`, `/invalidated` | Read, and then invalidated |
//! | `refilled`, `/refilled` | Read, invalidated, and read again |

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use flate2::read::GzDecoder;
use nearside_cache::{Cache, FileContext, Node, Settings};
use nearside_common::Epoch;
use tempfile::TempDir;

use crate::fixture::{
    MB, create_disk_settings, create_settings, get_metric, get_table_key, open_recovered_cache, parse_rules,
    wait_until,
};
use crate::remote::RemoteFile;

/// With this time to live, the fixtures' entries and invalidations do not expire.
const TTL: Duration = Duration::from_hours(24 * 365 * 1000);

/// The length of every file except that of `orders`.
const FILE_LENGTH: u64 = 1000;

/// The generations in the fixtures. Each entry that was later invalidated has the generation as its epoch.
const COORDINATOR_GENERATION: Epoch = Epoch(1_799_521_741_628_174);
const CLIENT_GENERATION: Epoch = Epoch(1_799_521_741_706_448);

fn generate_pattern(length: u64) -> Vec<u8> {
    (0..length).map(|offset| (offset % 251) as u8).collect()
}

/// Copies the files under `source` to `destination`, and decompresses those that end in `.gz`.
fn copy_fixture(source: &Path, destination: &Path) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(destination)?;
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy_fixture(&source.join(&name), &destination.join(&name))?;
        }
    } else if source.extension().is_some_and(|extension| extension == "gz") {
        io::copy(
            &mut GzDecoder::new(File::open(source)?),
            &mut File::create(destination.with_extension(""))?,
        )?;
    } else {
        fs::copy(source, destination)?;
    }
    Ok(())
}

/// A temporary copy of the fixtures.
struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0");
        copy_fixture(&source, directory.path()).unwrap();
        Self(directory)
    }

    fn open_coordinator(&self) -> Arc<Cache> {
        open_cache(Settings { state_directory: Some(self.0.path().join("coordinator")), ..create_settings() })
    }

    fn open_worker(&self) -> Arc<Cache> {
        open_cache(create_disk_settings(&self.0.path().join("worker"), 16 * MB))
    }

    fn open_client(&self) -> Arc<Cache> {
        open_cache(Settings {
            process_count: Some(1),
            ..create_disk_settings(&self.0.path().join("client"), 16 * MB)
        })
    }
}

fn open_cache(settings: Settings) -> Arc<Cache> {
    open_recovered_cache(&Node::default(), &Settings { catalog: "hive".into(), ttl: TTL, ..settings })
}

fn create_remote_file() -> RemoteFile {
    RemoteFile::from_bytes(generate_pattern(FILE_LENGTH))
}

/// Returns the context of the file in `partition` of `table`, with the epoch that `coordinator` gives it.
fn create_context(coordinator: &Cache, table: &str, partition: &str) -> FileContext {
    FileContext {
        uri: format!("hdfs://cluster/{table}/{partition}"),
        table: table.into(),
        partition: partition.into(),
        epoch: coordinator.get_split_epochs(get_table_key(table), partition).epoch,
        ..create_remote_file().list_file()
    }
}

/// Returns whether the file is served with the correct bytes and no remote read. A miss admits nothing.
fn check_hit(cache: &Arc<Cache>, context: FileContext) -> bool {
    let remote = create_remote_file();
    let file = remote.open_with_context(cache, context);
    file.reader.disable_admission();
    file.read_and_verify(0..FILE_LENGTH);
    remote.take_fetches().is_empty()
}

/// Calls `start_purge`, waits until `file_count` files have left the disk, and then purges the memory tier.
fn wait_for_purge(cache: &Cache, file_count: usize, start_purge: impl FnOnce()) {
    let rules = parse_rules("");
    let sum_disk_bytes =
        || cache.collect_table_reports(&rules, |_| true).iter().map(|table| table.disk_bytes).sum::<u64>();
    let expected_bytes = sum_disk_bytes() - file_count as u64 * FILE_LENGTH;
    start_purge();
    wait_until(|| sum_disk_bytes() == expected_bytes);
    cache.run_maintenance(&rules);
}

#[test]
fn file_ranges_and_footers_are_served_without_a_remote_call() {
    const LENGTH: u64 = 128 << 10;
    let fixture = Fixture::new();
    let (coordinator, worker) = (fixture.open_coordinator(), fixture.open_worker());
    let remote = RemoteFile::with_orc_tail(generate_pattern(LENGTH), 2000);
    let context =
        FileContext { version: remote.list_file().version, ..create_context(&coordinator, "orders", "") };
    let file = remote.open_with_context(&worker, context);

    assert!(file.derived_entries().is_split_empty(&(10_000..LENGTH), &mut &remote));
    assert_eq!(file.reader.plan_tail_read(16 << 10), 2000);
    for range in [LENGTH - 2000..LENGTH, LENGTH - (16 << 10)..LENGTH, 0..10_000] {
        file.read_and_verify(range);
    }
    assert_eq!(remote.take_fetches(), []);
    assert_eq!(remote.state().status_call_count, 0);
    assert_eq!(["footer_hits", "corrupt_reads"].map(|name| get_metric(&worker, name)), [1, 0]);
    let reports = worker.collect_table_reports(&parse_rules(""), |key| key == get_table_key("orders"));
    assert!(reports[0].footer_bytes >= 2000 && reports[0].page_bytes >= 10_000, "{reports:?}");
}

#[test]
fn files_with_a_content_id_or_user_credentials_are_served() {
    let fixture = Fixture::new();
    let (coordinator, worker) = (fixture.open_coordinator(), fixture.open_worker());
    let [iceberg, impersonated] =
        ["iceberg", "impersonated"].map(|table| create_context(&coordinator, table, ""));
    assert!(!check_hit(&worker, iceberg.clone()) && !check_hit(&worker, impersonated.clone()));
    assert!(check_hit(&worker, FileContext { content_id: "table 1".into(), ..iceberg }));
    assert!(check_hit(&worker, FileContext { reads_as_user: true, ..impersonated }));
    assert_eq!(get_metric(&worker, "access_proofs"), 1);
}

#[test]
fn drops_and_invalidations_in_the_epochs_file_hide_and_purge_their_entries() {
    let fixture = Fixture::new();
    // Opening rewrites the epochs file, so the second coordinator also checks that the rewrite loses nothing.
    let (coordinators, worker) = ([(); 2].map(|()| fixture.open_coordinator()), fixture.open_worker());
    let invalidated = [("dropped", ""), ("events", "day=1"), ("invalidated", ""), ("refilled", "")];
    let check_current_hit =
        |coordinator, (table, partition)| check_hit(&worker, create_context(coordinator, table, partition));
    let check_stale_hit = |(table, partition)| {
        let context = create_context(&coordinators[0], table, partition);
        check_hit(&worker, FileContext { epoch: COORDINATOR_GENERATION, ..context })
    };
    let assert_current_hits = || {
        for coordinator in &coordinators {
            assert_eq!(
                invalidated.map(|file| check_current_hit(coordinator, file)),
                [false, false, false, true]
            );
            assert!(check_current_hit(coordinator, ("events", "day=2")));
        }
    };
    assert_eq!(invalidated.map(check_stale_hit), [true; 4]);
    assert_current_hits();

    let epochs = coordinators[0].get_split_epochs(get_table_key("orders"), "");
    wait_for_purge(&worker, invalidated.len(), || worker.apply_invalidations(&epochs.recent_invalidations));
    assert_eq!(invalidated.map(check_stale_hit), [false; 4]);
    assert_current_hits();
}

#[test]
fn invalidated_paths_hide_and_purge_their_entries() {
    let (fixture, rules) = (Fixture::new(), parse_rules(""));
    let client = fixture.open_client();
    let create_context = |path: &str| {
        let uri = format!("hdfs://cluster{path}");
        let context = FileContext { uri, schema: String::new(), ..create_remote_file().list_file() };
        client.apply_path_policy(Arc::clone(&rules), context)
    };
    let paths = ["/valid/1", "/invalidated/1", "/refilled/1"];
    let check_current_hit = |path| check_hit(&client, create_context(path));
    let check_stale_hit =
        |path| check_hit(&client, FileContext { epoch: CLIENT_GENERATION, ..create_context(path) });
    assert_eq!(paths.map(check_stale_hit), [true; 3]);
    assert_eq!(paths.map(check_current_hit), [true, false, true]);

    wait_for_purge(&client, 2, || client.update_path_purge_filter(Arc::clone(&rules)));
    assert_eq!(paths.map(check_stale_hit), [true, false, false]);
    assert_eq!(paths.map(check_current_hit), [true, false, true]);
}
