//! Memory and disk usage stay within their limits.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;

use nearside_common::Fault;

use crate::fixture::{Fixture, MB};

fn measure_allocated_bytes(path: &Path) -> u64 {
    let metadata = path.metadata().unwrap();
    let child_bytes =
        path.read_dir().into_iter().flatten().map(|child| measure_allocated_bytes(&child.unwrap().path()));
    metadata.blocks() * 512 + child_bytes.sum::<u64>()
}

#[test]
fn concurrent_churn_of_ten_times_the_disk_size_returns_correct_bytes_within_both_limits() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 16 * MB);
    thread::scope(|scope| {
        for seed in 0..8 {
            let (fixture, path) = (&fixture, directory.path());
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..600 {
                    let object_index = random.u64(0..80).min(random.u64(0..80));
                    let (start, max_length_log2) = (random.u64(0..2 * MB), random.u32(1..=21));
                    let range = start..start + random.u64(1..1 << max_length_log2);
                    if fixture.read_range(object_index, range.clone()).total_bytes() < range.end - range.start
                    {
                        fixture.publish_range(object_index, range);
                    }
                    assert!(fixture.store.budget().used_bytes() <= 8 * MB);
                    assert!(measure_allocated_bytes(path) <= 16 * MB);
                }
            });
        }
    });
    assert!(measure_allocated_bytes(directory.path()) > 14 * MB);
    assert_eq!(
        [Fault::Corruption, Fault::DiskError, Fault::Panic].map(|fault| fixture.count_faults(fault)),
        [0; 3]
    );
}

#[test]
fn index_that_exceeds_its_memory_limit_evicts_the_oldest_data() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 1024 * MB);
    fixture.fill_objects(0..60_000, 1000);
    assert!(fixture.store.budget().used_bytes() <= 8 * MB);
    drop(fixture);

    let fixture = Fixture::on_disk(directory.path(), 8 * MB, 1024 * MB);
    assert_eq!(fixture.count_hits(0..5_000, 1000), 0);
    assert_eq!(fixture.count_hits(55_000..60_000, 1000), 5_000);
}

#[test]
fn lowering_the_memory_limit_evicts_to_the_new_limit() {
    let fixture = Fixture::in_memory(64 * MB);
    fixture.fill_objects(0..40, MB);
    assert!(fixture.store.budget().used_bytes() > 40 * MB);
    fixture.store.budget().set_limit(8 * MB);
    assert!(fixture.store.budget().used_bytes() <= 8 * MB);
}

#[test]
fn tiny_and_large_objects_together_never_exceed_the_disk_limit() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = Fixture::on_disk(directory.path(), 64 * MB, 16 * MB);
    let mut peak_bytes = 0;
    thread::scope(|scope| {
        let tiny_filler = scope.spawn(|| {
            (0..60_000)
                .for_each(|object_index| fixture.publish_range(object_index, 0..object_index % 300 + 1));
        });
        let large_filler = scope.spawn(|| fixture.fill_objects(100_000..100_020, 4 * MB));
        while !(tiny_filler.is_finished() && large_filler.is_finished()) {
            peak_bytes = peak_bytes.max(measure_allocated_bytes(directory.path()));
        }
    });
    assert!((14 * MB..=16 * MB).contains(&peak_bytes), "peak disk usage was {peak_bytes} bytes");
}

#[test]
fn unsatisfiable_reservation_evicts_nothing() {
    let fixture = Fixture::in_memory(16 * MB);
    let _reservation = fixture.store.budget().reserve(10 * MB).unwrap();
    fixture.fill_objects(0..4, MB);
    assert!(fixture.store.budget().reserve(7 * MB).is_none());
    assert_eq!(fixture.count_hits(0..4, MB), 4);
}
