//! Files that change. A reader never mixes two versions, and no version is cached as another.

use std::sync::Barrier;
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use nearside_cache::{FileContext, FileVersion, ReadError, Source};

use crate::fixture::{MB, get_metric, open_memory_cache};
use crate::remote::{RemoteFile, URI};

#[test]
fn replaced_file_of_any_length_returns_only_new_bytes() {
    for new_length in [500, 1000, 2000] {
        let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
        remote.open_file(&cache).read_and_verify(0..400);
        remote.replace_contents(new_length, 2);
        remote.open_file(&cache).read_and_verify(0..new_length);
    }
}

#[test]
fn file_replaced_after_its_listing_is_not_cached_under_the_old_identity() {
    // The larger read exceeds the limit on pending fills, so it is validated synchronously.
    for length in [1000, 20 * MB] {
        let (cache, remote) = (open_memory_cache(), RemoteFile::new(length));
        let listed = remote.list_file();
        remote.replace_contents(length, 2);
        remote.open_with_context(&cache, listed).read_and_verify(0..length);
        assert_eq!(get_metric(&cache, "changed_files"), 1);

        remote.replace_contents(length, 1);
        remote.open_file(&cache).read_and_verify(0..length);
    }
}

#[test]
fn fetched_bytes_are_not_published_before_validation() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let file = remote.open_file(&cache);
    file.try_read(0..1000).unwrap();
    assert!(get_metric(&cache, "pending_fill_bytes") > 1000);
    drop(file);
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches().len(), 2);
    assert_eq!(get_metric(&cache, "pending_fill_bytes"), 0);
}

#[test]
fn status_call_does_not_publish_a_fetch_that_completes_during_the_call() {
    /// Runs a callback after storage has answered a status call, and before the reader gets the answer.
    struct DelayedSource<'a, F>(&'a RemoteFile, F);

    impl<F: FnMut()> Source for DelayedSource<'_, F> {
        fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
            self.0.fetch_version().inspect(|_| self.1())
        }

        fn check_access(&mut self) -> bool {
            self.0.check_access()
        }
    }

    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let file = remote.open_file(&cache);
    file.try_read(0..500).unwrap();
    file.reader.run_requested_validation(&mut DelayedSource(&remote, || {
        remote.replace_contents(1000, 2);
        file.try_read(500..1000).unwrap();
    }));
    file.run_background_validation();
    assert_eq!(get_metric(&cache, "changed_files"), 1);

    remote.replace_contents(1000, 1);
    remote.take_fetches();
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches(), [(500, 1000)]);
}

#[test]
fn miss_after_a_hit_fails_if_the_file_was_replaced() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.open_file(&cache).read_and_verify(0..500);
    let file = remote.open_file(&cache);
    file.read_and_verify(0..500);
    remote.replace_contents(1000, 2);
    assert_eq!(file.try_read(500..1000), Err(ReadError::FileChanged { uri: URI.into() }));
}

#[test]
fn concurrent_hit_and_miss_on_one_reader_never_return_two_versions() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let listed = remote.list_file();
    remote.open_file(&cache).read_and_verify(0..500);
    let old_bytes = remote.get_bytes(0..500);
    remote.replace_contents(1000, 2);
    for _ in 0..500 {
        let (file, barrier) = (remote.open_with_context(&cache, listed.clone()), Barrier::new(2));
        let read_concurrently = |range| {
            barrier.wait();
            file.try_read(range)
        };
        let (cached_result, uncached_result) = thread::scope(|scope| {
            let uncached_read = scope.spawn(|| read_concurrently(500..1000));
            (read_concurrently(0..500), uncached_read.join().unwrap())
        });
        if cached_result.as_ref() == Ok(&old_bytes) {
            assert_eq!(uncached_result, Err(ReadError::FileChanged { uri: URI.into() }));
        } else {
            assert_eq!(
                [cached_result, uncached_result],
                [0..500, 500..1000].map(|range| Ok(remote.get_bytes(range)))
            );
        }
    }
}

#[test]
fn reader_that_has_returned_no_cached_bytes_switches_to_the_new_version() {
    for ranges in [[0..1000, 0..10], [500..1000, 0..500]] {
        let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
        remote.open_file(&cache).read_and_verify(0..500);
        let file = remote.open_file(&cache);
        remote.replace_contents(1000, 2);
        for range in ranges {
            assert_eq!(file.try_read(range.clone()), Ok(remote.get_bytes(range)));
        }
    }
}

#[test]
fn failed_status_call_fails_a_read_only_after_the_reader_has_returned_cached_bytes() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.open_file(&cache).read_and_verify(0..500);
    let (first_file, second_file) = (remote.open_file(&cache), remote.open_file(&cache));
    remote.state().status = Err("throttled".into());
    first_file.read_and_verify(0..1000);
    assert_eq!(get_metric(&cache, "dropped_fills"), 1);

    second_file.read_and_verify(0..500);
    let expected = ReadError::ValidationFailed { uri: URI.into(), cause: "throttled".into() };
    assert_eq!(second_file.try_read(500..1000), Err(expected));
}

#[test]
fn validated_reader_continues_after_the_file_is_deleted() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let file = remote.open_file(&cache);
    file.read_and_verify(0..100);
    file.read_and_verify(0..100);
    remote.state().status = Ok(None);
    file.read_and_verify(100..200);
    file.read_and_verify(200..300);
}

#[test]
fn file_below_the_minimum_age_is_not_admitted() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let future_millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64 + 3_600_000;
    remote.replace_contents(1000, future_millis);
    remote.open_file(&cache).read_and_verify(0..1000);
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches().len(), 2);
}

#[test]
fn file_that_is_longer_than_its_status_is_always_read_to_its_actual_end() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.state().bytes.extend([7; 50]);
    for _ in 0..2 {
        let file = remote.open_file(&cache);
        for range in [0..500, 500..1001, 1001..2000] {
            file.read_and_verify(range);
        }
    }
    assert_eq!(get_metric(&cache, "hits"), 1);
}

#[test]
fn immutable_file_is_identified_by_its_content_id_and_needs_no_status_call() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(2000));
    let open_file = |content_id: &str| {
        let version = FileVersion { length: 2000, modified_millis: 0 };
        remote.open_with_context(
            &cache,
            FileContext { content_id: content_id.into(), version, ..remote.list_file() },
        )
    };
    open_file("table 1").read_and_verify(0..1000);
    open_file("table 1").read_and_verify(0..2000);
    remote.replace_contents(2000, 5);
    open_file("table 2").read_and_verify(0..2000);
    assert_eq!(remote.take_fetches(), [(0, 1000), (1000, 2000), (0, 2000)]);
    assert_eq!(remote.state().status_call_count, 0);
}

#[test]
fn file_under_construction_is_not_admitted() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let file = remote.open_file(&cache);
    file.reader.mark_under_construction();
    file.read_and_verify(0..1000);
    assert!(!file.derived_entries().check_can_publish(&mut &remote));
    remote.open_file(&cache).read_and_verify(0..1000);
    assert_eq!(remote.take_fetches().len(), 2);
}

#[test]
fn stream_of_a_cached_file_that_is_reopened_for_append_reads_the_new_bytes() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    remote.open_file(&cache).read_and_verify(0..1001);
    remote.state().bytes.extend([7; 50]);
    remote.state().is_under_construction = true;

    let file = remote.open_file(&cache);
    assert!(!file.reader.can_defer_open(true, &mut &remote));
    file.read_and_verify(0..2000);
    assert_eq!(get_metric(&cache, "hits"), 0);
}

#[test]
fn only_a_stream_of_a_cached_mutable_file_checks_for_a_writer() {
    for (content_id, reads_to_eof, expected_check_count) in
        [("", true, 1), ("", false, 0), ("table 1", true, 0)]
    {
        let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
        let open_file = || {
            remote.open_with_context(
                &cache,
                FileContext { content_id: content_id.into(), ..remote.list_file() },
            )
        };
        assert!(!open_file().reader.can_defer_open(reads_to_eof, &mut &remote));
        open_file().read_and_verify(0..1000);
        assert!(open_file().reader.can_defer_open(reads_to_eof, &mut &remote));
        assert_eq!(remote.state().writer_check_count, expected_check_count);
    }
}
