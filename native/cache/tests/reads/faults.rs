//! Each fault is counted by exactly one catalog.

use std::fs::File;
use std::os::unix::fs::FileExt;

use nearside_cache::{Node, Settings};
use nearside_common::Fault;

use crate::fixture::{MB, create_disk_settings, create_settings, get_metric, open_recovered_cache};
use crate::remote::RemoteFile;

#[test]
fn corrupt_read_is_counted_only_by_the_catalog_that_read_it() {
    let (directory, remote) = (tempfile::tempdir().unwrap(), RemoteFile::new(1000));
    let settings = create_disk_settings(directory.path(), 16 * MB);
    let cache = open_recovered_cache(&Node::default(), &settings);
    remote.open_file(&cache).read_and_verify(0..1000);
    cache.close();
    let data_file = File::options().write(true).open(directory.path().join("nearside/data-0")).unwrap();
    data_file.write_all_at(&[0xa5; 100], 0).unwrap();

    let node = Node::default();
    let reading_cache = open_recovered_cache(&node, &settings);
    let other_cache = open_recovered_cache(&node, &Settings { catalog: "other".into(), ..settings });
    remote.open_file(&reading_cache).read_and_verify(0..1000);

    assert_eq!([&reading_cache, &other_cache].map(|cache| get_metric(cache, "corrupt_reads")), [1, 0]);
}

#[test]
fn node_fault_is_counted_once_and_not_by_a_catalog_that_opens_later() {
    let node = Node::default();
    let [first, second] = [(); 2].map(|()| node.open_cache(&create_settings()).unwrap());
    let record_fault = || first.node_faults().record_fault(Fault::DroppedFill, "injected fault");
    record_fault();
    assert_eq!([&first, &second].map(|cache| get_metric(cache, "dropped_fills")), [0, 1]);

    second.close();
    record_fault();
    let third = node.open_cache(&create_settings()).unwrap();
    assert_eq!([&first, &second, &third].map(|cache| get_metric(cache, "dropped_fills")), [1, 1, 0]);
}
