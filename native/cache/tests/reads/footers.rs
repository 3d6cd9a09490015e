//! Reads of a file's tail, in the pattern of the engines' ORC and Parquet readers.

use std::sync::{Arc, Barrier};

use nearside_cache::{Cache, FileContext};

use crate::fixture::{MB, get_metric, open_disk_cache, open_memory_cache, wait_until};
use crate::remote::{OpenFile, RemoteFile, generate_bytes};

const FILE_LENGTH: u64 = 8 * MB;

/// The number of bytes that the engine's reader first requests from the end of a file.
const INITIAL_TAIL_BYTES: u64 = 16 << 10;

fn create_orc_file(tail_bytes: u64) -> RemoteFile {
    RemoteFile::with_orc_tail(generate_bytes(FILE_LENGTH, 1), tail_bytes)
}

/// Reads the planned suffix of the file, and then the whole tail if that suffix was too short.
fn read_tail(file: &OpenFile<'_>, tail_bytes: u64) {
    let planned_bytes = file.reader.plan_tail_read(INITIAL_TAIL_BYTES);
    file.read_and_verify(FILE_LENGTH - planned_bytes..FILE_LENGTH);
    if planned_bytes < tail_bytes {
        file.read_and_verify(FILE_LENGTH - tail_bytes..FILE_LENGTH);
    }
}

/// Reads other files of ten times the size of the memory tier, and reads each of them twice.
fn evict_data(cache: &Arc<Cache>) {
    let remote = RemoteFile::new(MB);
    for index in 0..640 {
        let file =
            remote.open_with_context(cache, FileContext { uri: index.to_string(), ..remote.list_file() });
        file.read_and_verify(0..MB);
        file.read_and_verify(0..MB);
    }
}

#[test]
fn large_tail_takes_one_fetch_and_huge_tail_takes_one_from_the_tables_second_file_on() {
    let (cache, large, huge) = (open_memory_cache(), create_orc_file(200_000), create_orc_file(1_500_000));
    read_tail(&large.open_file(&cache), 200_000);
    assert_eq!(large.take_fetches(), [(FILE_LENGTH - FILE_LENGTH / 32, FILE_LENGTH)]);
    for (uri, expected_fetch_count) in [("first", 2), ("second", 1), ("first", 0), ("second", 0)] {
        read_tail(
            &huge.open_with_context(&cache, FileContext { uri: uri.into(), ..huge.list_file() }),
            1_500_000,
        );
        assert_eq!(huge.take_fetches().len(), expected_fetch_count, "file: {uri}");
    }
    assert_eq!(["footer_misses", "footer_hits"].map(|name| get_metric(&cache, name)), [3, 2]);
}

#[test]
fn only_the_metadata_survives_eviction_and_a_restart() {
    let (directory, remote) = (tempfile::tempdir().unwrap(), create_orc_file(2_000));
    let cache = open_disk_cache(directory.path());
    let file = remote.open_file(&cache);
    read_tail(&file, 2_000);
    file.read_and_verify(0..2_000);
    wait_until(|| get_metric(&cache, "pending_fill_bytes") == 0);
    evict_data(&cache);
    cache.close();
    remote.take_fetches();

    let file = remote.open_file(&open_disk_cache(directory.path()));
    read_tail(&file, 2_000);
    file.read_and_verify(3..103);
    file.read_and_verify(1103..1153);
    assert_eq!(remote.take_fetches(), []);
    file.read_and_verify(3..1153);
    file.read_and_verify(FILE_LENGTH - 2_001..FILE_LENGTH);
    assert_eq!(remote.take_fetches(), [(103, 1103), (FILE_LENGTH - 2_001, FILE_LENGTH - 2_000)]);
}

#[test]
fn split_is_reported_empty_only_if_the_layout_is_cached() {
    let (cache, remote) = (open_memory_cache(), create_orc_file(2_000));
    let is_empty = |split| remote.open_file(&cache).derived_entries().is_split_empty(&split, &mut &remote);
    assert!(!is_empty(MB..FILE_LENGTH));
    read_tail(&remote.open_file(&cache), 2_000);
    assert_eq!([0..MB, MB..FILE_LENGTH].map(is_empty), [false, true]);
}

#[test]
fn layout_of_a_replaced_file_is_not_published() {
    let (cache, remote) = (open_memory_cache(), create_orc_file(2_000));
    let listed = remote.list_file();
    remote.state().status.as_mut().unwrap().as_mut().unwrap().modified_millis += 1;
    read_tail(&remote.open_with_context(&cache, listed.clone()), 2_000);
    let entries = remote.open_with_context(&cache, listed).derived_entries();
    assert!(!entries.is_split_empty(&(MB..FILE_LENGTH), &mut &remote));
}

#[test]
fn malformed_tail_is_cached_as_a_plain_file_range() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(FILE_LENGTH));
    remote.state().bytes[FILE_LENGTH as usize - 8..].copy_from_slice(b"\xe8\x03\0\0PAR1");
    read_tail(&remote.open_file(&cache), 1_008);
    let file = remote.open_file(&cache);
    assert_eq!(file.reader.plan_tail_read(INITIAL_TAIL_BYTES), INITIAL_TAIL_BYTES);
    file.read_and_verify(FILE_LENGTH - INITIAL_TAIL_BYTES..FILE_LENGTH);
    assert_eq!((remote.take_fetches().len(), get_metric(&cache, "internal_errors")), (1, 0));
}

#[test]
fn concurrent_misses_on_one_tail_share_one_fetch() {
    let (cache, remote, barrier) = (open_memory_cache(), create_orc_file(200_000), Barrier::new(32));
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                let file = remote.open_file(&cache);
                barrier.wait();
                read_tail(&file, 200_000);
            });
        }
    });
    assert_eq!(remote.take_fetches().len(), 1);
}
