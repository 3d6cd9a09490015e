//! The rules, invalidations and shared directories of Hadoop clients.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use nearside_cache::{Cache, FileContext, Node, Settings, invalidate_path};
use nearside_policy::Rules;

use crate::fixture::{MB, create_disk_settings, get_metric, open_recovered_cache, parse_rules, wait_until};
use crate::remote::RemoteFile;

const STATE_FILE_NAME: &str = "invalidated-paths.json";

fn create_client_settings(directory: &Path, process_count: u32) -> Settings {
    Settings { process_count: Some(process_count), ..create_disk_settings(directory, 32 * MB) }
}

/// Opens a cache on a new node, which simulates a separate process.
fn start_client(directory: &Path, process_count: u32) -> Arc<Cache> {
    open_recovered_cache(&Node::default(), &create_client_settings(directory, process_count))
}

/// Reads the whole file at `path`, and returns whether the read was a hit.
fn check_hit(cache: &Arc<Cache>, rules: &Arc<Rules>, path: &str) -> bool {
    let remote = RemoteFile::new(MB);
    let context =
        FileContext { uri: format!("hdfs://nn{path}"), schema: String::new(), ..remote.list_file() };
    let fetch_count =
        remote.count_fetches_to_read(cache, cache.apply_path_policy(Arc::clone(rules), context));
    wait_until(|| get_metric(cache, "pending_fill_bytes") == 0);
    fetch_count == 0
}

fn wait_for_disk_usage(cache: &Cache, rules: &Arc<Rules>, expected_megabytes: u64) {
    wait_until(|| {
        cache.update_path_purge_filter(Arc::clone(rules));
        get_metric(cache, "disk_used_bytes") / MB == expected_megabytes
    });
}

#[test]
fn invalidation_hides_and_purges_its_prefix_in_running_and_stopped_processes() {
    let (directory, rules) = (tempfile::tempdir().unwrap(), parse_rules(""));
    let [running, stopped] = [(); 2].map(|()| start_client(directory.path(), 2));
    for cache in [&running, &stopped] {
        assert_eq!(
            ["/a/1", "/ab/1", "/a/1"].map(|path| check_hit(cache, &rules, path)),
            [false, false, true]
        );
    }
    stopped.close();

    invalidate_path(directory.path(), "/a".parse().unwrap()).unwrap();

    assert_eq!(["/a/1", "/ab/1", "/a/1"].map(|path| check_hit(&running, &rules, path)), [false, true, true]);
    let restarted = start_client(directory.path(), 2);
    wait_for_disk_usage(&restarted, &rules, 1);
    assert_eq!(["/a/1", "/ab/1"].map(|path| check_hit(&restarted, &rules, path)), [false, true]);
}

#[test]
fn undivided_directory_is_one_disk_with_that_of_a_connector() {
    let (directory, rules, node) = (tempfile::tempdir().unwrap(), parse_rules(""), Node::default());
    let connector = open_recovered_cache(&node, &create_disk_settings(directory.path(), 32 * MB));
    let settings = Settings { catalog: "paths".into(), ..create_client_settings(directory.path(), 0) };
    let manager = open_recovered_cache(&node, &settings);

    assert_eq!(["/a/1", "/a/1"].map(|path| check_hit(&manager, &rules, path)), [false, true]);

    assert!(!directory.path().join("process-0").exists());
    assert_eq!(get_metric(&connector, "disk_used_bytes") / MB, 1);
}

#[test]
fn new_exclusion_purges_only_the_entries_under_its_prefix() {
    let (directory, rules) = (tempfile::tempdir().unwrap(), parse_rules(""));
    let cache = start_client(directory.path(), 1);
    assert_eq!(["/a/1", "/b/1"].map(|path| check_hit(&cache, &rules, path)), [false, false]);

    let new_rules = parse_rules(r#"{"path": "/a", "cache": false}"#);
    wait_for_disk_usage(&cache, &new_rules, 1);
    assert_eq!(
        ["/a/1", "/a/1", "/b/1"].map(|path| check_hit(&cache, &new_rules, path)),
        [false, false, true]
    );
}

#[test]
fn quota_applies_to_all_files_under_its_prefix() {
    let (directory, rules) =
        (tempfile::tempdir().unwrap(), parse_rules(r#"{"path": "/a", "quota": "1500kB"}"#));
    let cache = start_client(directory.path(), 1);
    let check_hits = || ["/a/1", "/a/b/2", "/c/3"].map(|path| check_hit(&cache, &rules, path));
    assert_eq!([check_hits(), check_hits()], [[false; 3], [true, false, true]]);
}

#[test]
fn processes_divide_a_directory_and_an_excess_process_uses_only_memory() {
    let (directory, rules) = (tempfile::tempdir().unwrap(), parse_rules(""));
    let caches = [(); 3].map(|()| start_client(directory.path(), 2));
    assert_eq!(caches.each_ref().map(|cache| get_metric(cache, "disk_max_bytes")), [16 * MB, 16 * MB, 0]);
    assert_eq!([(); 2].map(|()| check_hit(&caches[2], &rules, "/a")), [false, true]);

    let error = Node::default().open_cache(&create_client_settings(directory.path(), 3)).err().unwrap();
    assert!(error.to_string().contains("3 nearside.processes"), "{error}");
}

#[test]
fn missing_or_corrupt_state_file_invalidates_all_paths_and_a_newer_format_is_not_overwritten() {
    let (directory, rules) = (tempfile::tempdir().unwrap(), parse_rules(""));
    let (cache, state_path) = (start_client(directory.path(), 1), directory.path().join(STATE_FILE_NAME));
    let check_two_reads = || [(); 2].map(|()| check_hit(&cache, &rules, "/a"));
    assert_eq!(check_two_reads(), [false, true]);
    fs::remove_file(&state_path).unwrap();
    assert_eq!(check_two_reads(), [false, true]);
    fs::write(&state_path, "{").unwrap();
    assert_eq!(check_two_reads(), [false, true]);

    fs::write(&state_path, r#"{"version": 2}"#).unwrap();
    assert_eq!(check_two_reads(), [false, false]);
    assert!(invalidate_path(directory.path(), "/".parse().unwrap()).is_err());
    assert_eq!(fs::read_to_string(&state_path).unwrap(), r#"{"version": 2}"#);
}

/// Deployed hosts have files in this format. A change needs a new version and a migration.
#[test]
fn version_1_of_the_state_file_is_read() {
    let directory = tempfile::tempdir().unwrap();
    let contents = r#"{"version": 1, "generation": 5, "prefixes": {"hdfs://nn/a": 9}}"#;
    fs::write(directory.path().join(STATE_FILE_NAME), contents).unwrap();
    let cache = start_client(directory.path(), 1);
    let get_epoch = |uri: &str| {
        cache
            .apply_path_policy(parse_rules(""), FileContext { uri: uri.into(), ..FileContext::default() })
            .epoch
            .0
    };
    assert_eq!(["hdfs://nn/a/1", "hdfs://nn/b"].map(get_epoch), [9, 5]);
}

#[test]
fn deleted_directory_is_recreated_with_its_state_file() {
    let (directory, rules) = (tempfile::tempdir().unwrap(), parse_rules(""));
    let cache = start_client(directory.path(), 1);
    assert_eq!(["/a/1", "/a/1"].map(|path| check_hit(&cache, &rules, path)), [false, true]);

    fs::remove_dir_all(directory.path()).unwrap();
    wait_until(|| get_metric(&cache, "disk_errors") > 0);
    cache.update_path_purge_filter(Arc::clone(&rules));
    wait_until(|| {
        cache.collect_disk_reports().iter().all(|disk| disk.state == "healthy" && disk.used_bytes == 0)
    });
    assert_eq!(["/a/1", "/b/1"].map(|path| check_hit(&cache, &rules, path)), [false, false]);
    invalidate_path(directory.path(), "/a".parse().unwrap()).unwrap();
    cache.close();

    let restarted = start_client(directory.path(), 1);
    assert_eq!(["/a/1", "/b/1"].map(|path| check_hit(&restarted, &rules, path)), [false, true]);
}
