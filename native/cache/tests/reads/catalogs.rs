//! Validation of settings, and the resources that the catalogs of one node share.

use nearside_cache::{Node, Settings};

use crate::fixture::{
    MB, create_disk_settings, create_settings, get_metric, open_recovered_cache, wait_until,
};
use crate::remote::RemoteFile;

#[track_caller]
fn assert_rejected(node: &Node, settings: &Settings, expected_text: &str) {
    let message = node.open_cache(settings).err().expect("the settings were accepted").to_string();
    assert!(message.contains(expected_text), "expected {expected_text:?} in {message:?}");
}

#[test]
fn invalid_settings_are_rejected_with_the_property_name() {
    let directory = tempfile::tempdir().unwrap();
    let (node, path) = (Node::default(), directory.path());
    let valid = create_disk_settings(path, 16 * MB);
    std::fs::write(path.join("file"), "").unwrap();
    let (unwritable_path, duplicate_paths) = (path.join("file/child"), vec![path.into(), path.join(".")]);
    for (settings, expected_text) in [
        (create_disk_settings(path, 0), "0B, but it must be between 16MB and 16TB"),
        (create_disk_settings(path, 17 << 40), "fs.cache.max-sizes sets the size of"),
        (create_disk_settings(&unwritable_path, 16 * MB), "in fs.cache.directories: it is not writable"),
        (
            Settings { memory_size: Some(MB), ..valid.clone() },
            "nearside.memory-size is 1MB, but it must be at least 8MB",
        ),
        (Settings { max_sizes: vec![], ..valid.clone() }, "fs.cache.directories is set, but has no size"),
        (
            Settings { directories: vec![], ..valid.clone() },
            "fs.cache.directories lists 0 and fs.cache.max-sizes lists 1",
        ),
        (Settings { max_disk_usage_percentages: vec![5], ..valid.clone() }, "are both set"),
        (
            Settings { max_sizes: vec![], max_disk_usage_percentages: vec![101], ..valid.clone() },
            "percentages contains 101",
        ),
        (Settings { directories: duplicate_paths, max_sizes: vec![16 * MB; 2], ..valid.clone() }, "twice"),
        (
            Settings { namespace: Some("my lake".into()), ..valid.clone() },
            r#"nearside.namespace is "my lake", but it must be"#,
        ),
        (
            Settings { state_directory: Some(unwritable_path), ..valid },
            "as nearside.state-directory: it is not writable",
        ),
    ] {
        assert_rejected(&node, &settings, expected_text);
    }
}

#[test]
fn memory_and_directory_sizes_cannot_change_while_a_catalog_uses_them() {
    let directory = tempfile::tempdir().unwrap();
    let (node, path) = (Node::default(), directory.path());
    let first_cache = node.open_cache(&create_disk_settings(path, 16 * MB)).unwrap();
    let resized = Settings { memory_size: Some(32 * MB), ..create_disk_settings(path, 32 * MB) };
    assert_rejected(&node, &resized, "nearside.memory-size is 32MB, but another catalog set it to 64MB");
    assert_rejected(&node, &create_disk_settings(path, 32 * MB), "32MB, but another catalog set it to 16MB");
    assert_rejected(&Node::default(), &create_disk_settings(path, 16 * MB), "locked by another process");

    first_cache.close();
    let second_cache = node.open_cache(&resized).unwrap();
    assert_eq!(
        ["memory_max_bytes", "disk_max_bytes"].map(|name| get_metric(&second_cache, name)),
        [32 * MB; 2]
    );
}

#[test]
fn configured_memory_size_replaces_the_default() {
    let node = Node::default();
    let default_settings = Settings { memory_size: None, off_heap_bytes: 400 * MB, ..create_settings() };
    let default_cache = node.open_cache(&default_settings).unwrap();
    assert_eq!(get_metric(&default_cache, "memory_max_bytes"), 100 * MB);
    let _configured_cache = node.open_cache(&create_settings()).unwrap();
    assert_eq!(get_metric(&default_cache, "memory_max_bytes"), 64 * MB);
}

#[test]
fn catalogs_share_a_directory_but_not_its_entries() {
    let (directory, node, remote) = (tempfile::tempdir().unwrap(), Node::default(), RemoteFile::new(1000));
    let open_cache = |catalog: &str| {
        let settings =
            Settings { catalog: catalog.into(), ..create_disk_settings(directory.path(), 16 * MB) };
        node.open_cache(&settings).unwrap()
    };
    for cache in [open_cache("first"), open_cache("second")] {
        remote.open_file(&cache).read_and_verify(0..1000);
        cache.close();
    }
    assert_eq!(remote.take_fetches().len(), 2);

    let reopened_cache = open_cache("second");
    wait_until(|| get_metric(&reopened_cache, "recovering") == 0);
    remote.open_file(&reopened_cache).read_and_verify(0..1000);
    assert_eq!(get_metric(&reopened_cache, "disk_read_bytes"), 1000);
}

#[test]
fn catalogs_share_entries_only_if_they_set_the_same_namespace() {
    let (node, remote) = (Node::default(), RemoteFile::new(1000));
    let count_fetches = |catalog: &str, namespace: Option<&str>, endpoints: &str| {
        let (catalog, namespace, endpoints) = (catalog.into(), namespace.map(Into::into), endpoints.into());
        let cache =
            node.open_cache(&Settings { catalog, namespace, endpoints, ..create_settings() }).unwrap();
        remote.count_fetches_to_read(&cache, remote.list_file())
    };
    // The node would release its memory tier whenever no catalog is open.
    let _open_cache = node.open_cache(&create_settings()).unwrap();
    assert_eq!(count_fetches("first", Some("lake"), ""), 1);
    assert_eq!(count_fetches("second", Some("Lake"), "another config file"), 0);
    assert_eq!(count_fetches("first", Some("other"), ""), 1);
    assert_eq!(count_fetches("first", None, ""), 1);
    assert_eq!(count_fetches("lake", None, ""), 1);
    assert_eq!(count_fetches("lake", None, "another endpoint"), 1);
}

#[test]
fn directories_fill_in_proportion_to_their_sizes_and_retain_their_data_when_the_list_changes() {
    const READ_BYTES: u64 = 256 << 10;
    let directories = [(); 3].map(|()| tempfile::tempdir().unwrap());
    // Each disk is an index into `directories` and a size in MiB.
    let open_cache = |disks: &[(usize, u64)]| {
        let (directories, max_sizes) = disks
            .iter()
            .map(|&(index, megabytes)| (directories[index].path().into(), megabytes * MB))
            .unzip();
        open_recovered_cache(&Node::default(), &Settings { directories, max_sizes, ..create_settings() })
    };
    let ranges = (0..32 * MB).step_by(READ_BYTES as usize).map(|start| start..start + READ_BYTES);
    let (cache, remote) = (open_cache(&[(0, 16), (1, 48)]), RemoteFile::new(32 * MB));
    for range in ranges.clone() {
        remote.open_file(&cache).read_and_verify(range);
        wait_until(|| get_metric(&cache, "pending_fill_bytes") == 0);
    }
    cache.close();
    let used_bytes: Vec<_> = cache.collect_disk_reports().iter().map(|disk| disk.used_bytes).collect();
    assert!((7 * MB..9 * MB).contains(&used_bytes[0]), "used bytes: {used_bytes:?}");
    assert!(used_bytes[0] + used_bytes[1] > 32 * MB, "used bytes: {used_bytes:?}");

    // Admission is disabled, so each call sees the disks as the first cache left them.
    let measure_cached_bytes = |disks: &[(usize, u64)]| {
        let cache = open_cache(disks);
        let file = remote.open_file(&cache);
        file.reader.disable_admission();
        ranges.clone().for_each(|range| file.read_and_verify(range));
        cache.close();
        get_metric(&cache, "disk_read_bytes")
    };
    assert_eq!(measure_cached_bytes(&[(2, 16), (1, 100), (0, 16)]), 32 * MB);
    assert_eq!(measure_cached_bytes(&[(0, 16)]) + measure_cached_bytes(&[(1, 48)]), 32 * MB);
}
