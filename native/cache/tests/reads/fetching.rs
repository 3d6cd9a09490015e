//! The ranges that reads fetch from the source.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use nearside_cache::{Node, ReadError, Settings};
use nearside_policy::Decision;

use crate::fixture::{MB, create_disk_settings, create_settings, get_metric, open_memory_cache};
use crate::remote::{FETCH_ERROR, RemoteFile};

#[test]
fn miss_fetches_exactly_the_requested_range_and_hit_makes_no_remote_call() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(4 * MB));
    remote.open_file(&cache).read_and_verify(100..3 * MB);
    assert_eq!(remote.take_fetches(), [(100, 3 * MB)]);

    remote.open_file(&cache).read_and_verify(5000..2 * MB + 1);
    assert_eq!(remote.take_fetches(), []);
    assert_eq!(remote.state().status_call_count, 1);
    let metrics =
        ["hits", "misses", "memory_read_bytes", "remote_read_bytes"].map(|name| get_metric(&cache, name));
    assert_eq!(metrics, [1, 1, 2 * MB - 4999, 3 * MB - 100]);
}

#[test]
fn nearby_gaps_share_a_fetch_and_distant_gaps_do_not() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(4 * MB));
    let file = remote.open_file(&cache);
    for range in [0..10, 20..30, 40..3 * MB] {
        file.read_and_verify(range);
    }
    remote.take_fetches();
    file.read_and_verify(0..4 * MB);
    assert_eq!(remote.take_fetches(), [(10, 40), (3 * MB, 4 * MB)]);
}

#[test]
fn concurrent_misses_on_one_range_share_one_fetch() {
    let (cache, remote, barrier) = (open_memory_cache(), RemoteFile::new(MB), Barrier::new(32));
    thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                let file = remote.open_file(&cache);
                barrier.wait();
                file.read_and_verify(1000..MB);
            });
        }
    });
    assert_eq!(remote.take_fetches(), [(1000, MB)]);
}

#[test]
fn reader_validates_its_pending_fill_instead_of_waiting_for_it() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let file = remote.open_file(&cache);
    file.try_read(900..1000).unwrap();
    file.read_and_verify(0..1000);
    assert_eq!(remote.take_fetches(), [(900, 1000), (0, 900)]);
}

#[test]
fn concurrent_random_reads_return_the_remote_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let settings = Settings { memory_size: Some(8 * MB), ..create_disk_settings(directory.path(), 16 * MB) };
    let (cache, remote) = (Node::default().open_cache(&settings).unwrap(), RemoteFile::new(40 * MB));
    thread::scope(|scope| {
        for seed in 0..8 {
            let (cache, remote) = (&cache, &remote);
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..150 {
                    let (start, length_bits) = (random.u64(0..40 * MB), random.u32(1..=22));
                    remote.open_file(cache).read_and_verify(start..start + random.u64(1..1 << length_bits));
                }
            });
        }
    });
    assert!(get_metric(&cache, "disk_read_bytes") > 0);
    assert_eq!(
        ["changed_files", "corrupt_reads", "internal_errors"].map(|name| get_metric(&cache, name)),
        [0; 3]
    );
    cache.close();
}

#[test]
fn failed_fetch_admits_nothing_and_blocks_no_other_reader() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.state().fails_reads = true;
    assert_eq!(remote.open_file(&cache).try_read(0..1000), Err(ReadError::Source(FETCH_ERROR)));
    remote.state().fails_reads = false;
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches(), [(0, 1000); 2]);
}

#[test]
fn panic_during_a_hit_becomes_a_miss_and_is_counted() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.open_file(&cache).read_and_verify(0..1000);
    remote.state().panics_on_hit = true;
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(["hits", "misses", "internal_errors"].map(|name| get_metric(&cache, name)), [0, 2, 1]);
}

#[test]
fn read_without_admission_can_hit_but_never_fills() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    for decision in [Decision::OtherWorker, Decision::OtherWorker, Decision::Default, Decision::OtherWorker] {
        remote.open_with_decision(&cache, decision).read_and_verify(0..1000);
    }
    assert_eq!(["misses", "hits"].map(|name| get_metric(&cache, name)), [3, 1]);
}

#[test]
fn bypassed_read_neither_fills_nor_hits() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    for decision in [Decision::Excluded, Decision::Default, Decision::Excluded] {
        remote.open_with_decision(&cache, decision).read_and_verify(0..1000);
    }
    assert_eq!(remote.take_fetches().len(), 3);
    assert_eq!(get_metric(&cache, "bypassed_read_bytes"), 2000);
}

#[test]
fn expired_data_is_fetched_again() {
    let cache = Node::default().open_cache(&Settings { ttl: Duration::ZERO, ..create_settings() }).unwrap();
    let remote = RemoteFile::new(1000);
    remote.open_file(&cache).read_and_verify(0..1000);
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches().len(), 2);
}
