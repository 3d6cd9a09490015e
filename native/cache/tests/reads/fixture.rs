//! Functions that open caches and observe their state.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nearside_cache::{Cache, Node, Settings};
use nearside_common::TableKey;
use nearside_policy::Rules;

pub(crate) const MB: u64 = 1 << 20;

const WAIT_TIMEOUT: Duration = Duration::from_mins(2);

pub(crate) fn create_settings() -> Settings {
    Settings { ttl: Duration::from_hours(1), memory_size: Some(64 * MB), ..Settings::default() }
}

pub(crate) fn create_disk_settings(directory: &Path, capacity_bytes: u64) -> Settings {
    Settings { directories: vec![directory.into()], max_sizes: vec![capacity_bytes], ..create_settings() }
}

/// Opens a cache without disks on a new node.
pub(crate) fn open_memory_cache() -> Arc<Cache> {
    Node::default().open_cache(&create_settings()).unwrap()
}

/// Opens a cache with one 16 MiB disk on a new node, and waits until the disk has recovered.
pub(crate) fn open_disk_cache(directory: &Path) -> Arc<Cache> {
    open_recovered_cache(&Node::default(), &create_disk_settings(directory, 16 * MB))
}

/// Opens a cache, and waits until its disks have recovered.
pub(crate) fn open_recovered_cache(node: &Node, settings: &Settings) -> Arc<Cache> {
    let cache = node.open_cache(settings).unwrap();
    wait_until(|| get_metric(&cache, "recovering") == 0);
    cache
}

#[track_caller]
pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(start_time.elapsed() < WAIT_TIMEOUT, "the condition was still false after {WAIT_TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub(crate) fn get_metric(cache: &Cache, name: &str) -> u64 {
    cache.collect_statistics().get_by_name(name).unwrap()
}

/// Returns the key of `table` in the schema `sales`.
pub(crate) fn get_table_key(table: &str) -> TableKey {
    TableKey::new("sales", table)
}

/// Parses a rules file whose list of rules contains the JSON objects in `rule_list`.
pub(crate) fn parse_rules(rule_list: &str) -> Arc<Rules> {
    Arc::new(format!(r#"{{"rules": [{rule_list}]}}"#).parse().unwrap())
}
