//! Access checks, and files that must not be written to a disk.

use std::sync::Arc;

use nearside_cache::{Cache, FileContext, Node, ReadError, Settings};

use crate::fixture::{create_settings, get_metric, open_disk_cache, open_memory_cache};
use crate::remote::{FETCH_ERROR, OpenFile, RemoteFile};

fn open_as_user<'a>(remote: &'a RemoteFile, cache: &Arc<Cache>, query_id: &str) -> OpenFile<'a> {
    let context = FileContext { query_id: query_id.into(), reads_as_user: true, ..remote.list_file() };
    remote.open_with_context(cache, context)
}

/// Makes storage deny all reads, and asserts that `file` is then served no cached data.
#[track_caller]
fn assert_access_denied(remote: &RemoteFile, file: &OpenFile<'_>) {
    remote.state().fails_reads = true;
    assert_eq!(file.try_read(0..1000), Err(ReadError::Source(FETCH_ERROR)));
    assert!(!file.derived_entries().check_can_serve(&mut &*remote));
}

#[test]
fn each_query_checks_access_once_and_a_fetch_counts_as_the_check() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let check_counts = ["first", "first", "second", "second", "third"].map(|query_id| {
        open_as_user(&remote, &cache, query_id).read_and_verify(0..1000);
        get_metric(&cache, "access_proofs")
    });
    assert_eq!(check_counts, [0, 0, 1, 1, 2]);
    assert_eq!(remote.take_fetches().len(), 1);
}

#[test]
fn denied_query_is_served_no_cached_data() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    open_as_user(&remote, &cache, "allowed").read_and_verify(0..1000);
    assert_access_denied(&remote, &open_as_user(&remote, &cache, "denied"));
}

#[test]
fn denied_query_does_not_share_another_readers_fetch() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let allowed_file = open_as_user(&remote, &cache, "allowed");
    allowed_file.try_read(0..1000).unwrap();
    assert_access_denied(&remote, &open_as_user(&remote, &cache, "denied"));
}

#[test]
fn reader_with_the_catalogs_credentials_is_not_served_bytes_that_a_user_fetched() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    open_as_user(&remote, &cache, "allowed").read_and_verify(0..1000);
    remote.state().fails_reads = true;
    assert!(remote.open_file(&cache).try_read(0..1000).is_err());
}

#[test]
fn query_checks_access_separately_for_each_catalog_of_a_shared_namespace() {
    let (node, remote) = (Node::default(), RemoteFile::new(1000));
    let settings = Settings { namespace: Some("lake".into()), ..create_settings() };
    let [first_cache, second_cache] = [(); 2].map(|()| node.open_cache(&settings).unwrap());
    remote.open_file(&first_cache).read_and_verify(0..1000);
    assert_access_denied(&remote, &remote.open_file(&second_cache));
}

#[test]
fn hit_on_a_memory_only_entry_makes_the_reader_memory_only() {
    let (directory, remote) = (tempfile::tempdir().unwrap(), RemoteFile::new(2000));
    let cache = open_disk_cache(directory.path());
    let file = remote.open_file(&cache);
    file.reader.set_memory_only();
    file.read_and_verify(0..1000);
    remote.open_file(&cache).read_and_verify(0..2000);
    remote.open_file(&cache).read_and_verify(0..2000);
    cache.close();
    assert_eq!(remote.take_fetches(), [(0, 1000), (1000, 2000)]);
    assert_eq!(get_metric(&cache, "disk_used_bytes"), 0);
}
