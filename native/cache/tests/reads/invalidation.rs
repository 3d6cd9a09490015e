//! The durability of drops and invalidations on the coordinator, and their propagation to workers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nearside_cache::{Cache, FileContext, Invalidation, Node, Settings};
use nearside_common::{Epoch, TableKey};

use crate::fixture::{
    MB, create_disk_settings, create_settings, get_metric, get_table_key, open_disk_cache, open_memory_cache,
    open_recovered_cache, parse_rules, wait_until,
};
use crate::remote::RemoteFile;

fn open_coordinator(state_directory: &Path) -> Arc<Cache> {
    let settings = Settings { state_directory: Some(state_directory.into()), ..create_settings() };
    Node::default().open_cache(&settings).unwrap()
}

/// Passes the epochs of one split from `coordinator` to `worker`, and returns the epoch of the split.
fn send_split(coordinator: &Cache, worker: &Cache, table: &str, partition: &str) -> Epoch {
    let epochs = coordinator.get_split_epochs(get_table_key(table), partition);
    assert!(epochs.recent_invalidations.len() <= 8);
    worker.apply_invalidations(&epochs.recent_invalidations);
    epochs.epoch
}

fn find_epochs_file(state_directory: &Path) -> PathBuf {
    fs::read_dir(state_directory).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn restarted_worker_purges_a_table_that_was_dropped_before_many_other_tables() {
    let [state, disk] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (remote, worker) = (RemoteFile::new(1000), open_disk_cache(disk.path()));
    remote.open_file(&worker).read_and_verify(0..1000);
    worker.close();

    let generation = send_split(&open_coordinator(state.path()), &worker, "other", "");
    let later_keys: Vec<_> = (0..200).map(|index| get_table_key(&index.to_string())).collect();
    open_coordinator(state.path()).drop_tables(&[&[get_table_key("orders")], &later_keys[..]].concat());
    let (coordinator, worker) = (open_coordinator(state.path()), open_disk_cache(disk.path()));
    assert!(get_metric(&worker, "disk_used_bytes") > 1000);
    wait_until(|| {
        assert_eq!(send_split(&coordinator, &worker, "other", ""), generation);
        get_metric(&worker, "disk_used_bytes") == 0
    });
}

#[test]
fn entries_of_a_dropped_table_are_never_served_again() {
    let (state, remote) = (tempfile::tempdir().unwrap(), RemoteFile::new(1000));
    let cache = open_coordinator(state.path());
    let count_fetches = || {
        let epoch = send_split(&cache, &cache, "orders", "");
        remote.count_fetches_to_read(&cache, FileContext { epoch, ..remote.list_file() })
    };
    assert_eq!([count_fetches(), count_fetches()], [1, 0]);
    cache.drop_tables(&[get_table_key("refunds")]);
    assert_eq!(count_fetches(), 0);
    for _ in 0..2 {
        cache.drop_tables(&[get_table_key("orders")]);
        assert_eq!([count_fetches(), count_fetches()], [1, 0]);
    }
}

#[test]
fn catalogs_share_epochs_only_within_a_namespace() {
    let (state, node) = (tempfile::tempdir().unwrap(), Node::default());
    let open_cache = |namespace: Option<&str>, directory: &Path| {
        let (namespace, state_directory) = (namespace.map(Into::into), Some(directory.into()));
        node.open_cache(&Settings { namespace, state_directory, ..create_settings() })
    };
    let caches =
        [Some("lake"), Some("lake"), None].map(|namespace| open_cache(namespace, state.path()).unwrap());
    let get_epochs = || caches.each_ref().map(|cache| send_split(cache, cache, "orders", ""));
    let initial_epochs = get_epochs();
    caches[0].drop_tables(&[get_table_key("orders")]);
    assert_eq!([0, 1, 2].map(|index| get_epochs()[index] > initial_epochs[index]), [true, true, false]);

    let message = open_cache(Some("lake"), &state.path().join("other")).err().unwrap().to_string();
    assert!(message.contains("but another catalog of this namespace set it to"), "{message}");
}

#[test]
fn dropping_a_partition_purges_only_that_partition() {
    let [state, disk] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let settings =
        Settings { state_directory: Some(state.path().into()), ..create_disk_settings(disk.path(), 16 * MB) };
    let (cache, remote) = (open_recovered_cache(&Node::default(), &settings), RemoteFile::new(MB));
    let count_fetches = |partition: &str| {
        let epoch = send_split(&cache, &cache, "orders", partition);
        let context =
            FileContext { epoch, uri: partition.into(), partition: partition.into(), ..remote.list_file() };
        remote.count_fetches_to_read(&cache, context)
    };
    let partitions = ["day=1/at=5%3A00", "day=2/at=5%3A00"];
    assert_eq!(partitions.map(count_fetches), [1, 1]);
    wait_until(|| get_metric(&cache, "disk_used_bytes") > 2 * MB);
    cache.drop_tables(&[get_table_key("orders").with_partition_values([("AT", "5:00"), ("day", "1")])]);
    wait_until(|| get_metric(&cache, "disk_used_bytes") < 2 * MB);
    assert_eq!(partitions.map(count_fetches), [1, 0]);
}

#[test]
fn invalidated_epoch_is_not_reused_even_if_the_coordinator_loses_its_state() {
    let [state, empty_state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let get_epoch =
        |state: &Path| open_coordinator(state).get_split_epochs(get_table_key("orders"), "").epoch;
    let initial_epoch = get_epoch(state.path());
    assert_eq!(get_epoch(state.path()), initial_epoch);
    open_coordinator(state.path()).invalidate_table(get_table_key("orders")).unwrap();
    assert_ne!(get_epoch(state.path()), initial_epoch);
    assert_ne!(get_epoch(empty_state.path()), initial_epoch);
}

#[test]
fn invalidation_recreates_a_deleted_state_directory() {
    let state = tempfile::tempdir().unwrap();
    let cache = open_coordinator(state.path());
    cache.invalidate_table(get_table_key("orders")).unwrap();
    fs::remove_dir_all(state.path()).unwrap();
    cache.invalidate_table(get_table_key("refunds")).unwrap();

    let get_epochs =
        |cache: &Cache| ["orders", "refunds", "other"].map(|table| cache.get_epoch(get_table_key(table), ""));
    assert_eq!(get_epochs(&open_coordinator(state.path())), get_epochs(&cache));
    assert_eq!(fs::metadata(state.path()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn deleted_corrupt_or_rolled_back_epochs_file_is_restored() {
    let state = tempfile::tempdir().unwrap();
    let cache = open_coordinator(state.path());
    let path = find_epochs_file(state.path());
    let outdated = fs::read(&path).unwrap();
    cache.invalidate_table(get_table_key("orders")).unwrap();
    let expected = fs::read(&path).unwrap();

    fs::remove_dir_all(state.path()).unwrap();
    cache.restore_epochs();
    assert_eq!(fs::read(&path).unwrap(), expected);
    for contents in [&outdated[..], b"corrupt"] {
        fs::write(&path, contents).unwrap();
        cache.restore_epochs();
        assert_eq!(fs::read(&path).unwrap(), expected);
    }
}

#[test]
fn unsaved_drops_do_no_io_and_one_save_makes_all_durable() {
    let (state, table) = (tempfile::tempdir().unwrap(), get_table_key("orders"));
    let cache = open_coordinator(state.path());
    let path = find_epochs_file(state.path());
    let initial_contents = fs::read(&path).unwrap();
    let partitions: Vec<_> = (0..5000).map(|day| format!("day={day}")).collect();
    partitions.iter().for_each(|name| cache.drop_table_unsaved(table.with_partition_name(name)));
    cache.restore_epochs();
    assert_eq!(fs::read(&path).unwrap(), initial_contents);

    cache.save_epochs();
    let restarted_cache = open_coordinator(state.path());
    let generation = restarted_cache.get_epoch(get_table_key("other"), "");
    assert!(partitions.iter().all(|name| restarted_cache.get_epoch(table, name) > generation));
}

#[test]
fn first_of_5000_dropped_partitions_is_purged() {
    let [state, disk] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (coordinator, worker) = (open_coordinator(state.path()), open_disk_cache(disk.path()));
    let (remote, table) = (RemoteFile::new(1000), get_table_key("orders"));
    let epoch = coordinator.get_epoch(table, "day=0");
    let context = FileContext { epoch, partition: "day=0".into(), ..remote.list_file() };
    remote.open_with_context(&worker, context).read_and_verify(0..1000);
    wait_until(|| get_metric(&worker, "disk_used_bytes") > 1000);

    let keys: Vec<_> = (0..5000).map(|day| table.with_partition_name(&format!("day={day}"))).collect();
    coordinator.drop_tables(&keys);
    wait_until(|| {
        (0..100).for_each(|_| _ = send_split(&coordinator, &worker, "other", ""));
        get_metric(&worker, "disk_used_bytes") == 0
    });
}

#[test]
fn worker_accepts_invalidations_with_extreme_values() {
    let (worker, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let count_fetches_after = |key, epoch| {
        worker.apply_invalidations(&[Invalidation { key, epoch: Epoch(epoch) }]);
        worker.run_maintenance(&parse_rules(""));
        remote.count_fetches_to_read(&worker, remote.list_file())
    };
    assert_eq!(count_fetches_after(TableKey::ALL_TABLES, 0), 1);
    assert_eq!(count_fetches_after(TableKey(u64::MAX), u64::MAX), 0);
    assert_eq!(count_fetches_after(TableKey::ALL_TABLES, u64::MAX), 1);
}
