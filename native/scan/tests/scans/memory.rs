//! Fills stay within the memory budget, and replace the file ranges from which they were decoded.

use fastrand::Rng;
use nearside_cache::DerivedEntries;
use nearside_columnar::testing::{Column, Value};
use nearside_scan::LeafKind;

use crate::query::Query;
use crate::table::{CHUNK_ROWS, Table};
use crate::worker::{MB, Worker};

#[test]
fn fill_of_more_than_a_quarter_of_memory_is_dropped_and_its_memory_released() {
    let mut random = Rng::with_seed(1);
    let table = Table::new([(); 2].map(|()| Column::from_integers(150_000, |_| random.i64(..))));
    let (worker, query) = (Worker::with_memory(8 * MB), Query::new(&table).with_columns(&[1, 2]));
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill", "Read", "Read"]);
    assert!(worker.cache.memory().used_bytes() < MB / 8);
    assert_eq!(worker.get_statistic("dropped_fills"), 1);
    assert_eq!(Worker::with_memory(12 * MB).trace_runs::<3>(&query)[2], "Serve");
}

#[test]
fn row_group_larger_than_memory_is_filled_and_served_through_the_disk() {
    let (directory, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let table = Table::new([Column::from_integers(7 * CHUNK_ROWS, |_| random.i64(0..1 << 40))]);
    let (worker, query) = (
        Worker::with_memory_and_disk(8 * MB, directory.path(), 32 * MB),
        Query::new(&table).with_columns(&[1]),
    );
    worker.trace_runs::<2>(&query);
    // Dropping the worker waits for its disk writes.
    drop(worker);

    let worker = Worker::with_memory_and_disk(8 * MB, directory.path(), 32 * MB);
    worker.serve_query(&query);
    assert!(worker.get_statistic("decoded_read_bytes") > 8 * MB);
}

#[test]
fn fill_is_dropped_when_its_buffers_cannot_be_reserved() {
    // The chunk is tiny, so only the input buffers can exceed the budget.
    let table = Table::new([Column::from_integers(100_000, |_| 7)]);
    for (page_row_count, expected_last_step) in [(1000, "Serve"), (100_000, "Read")] {
        let worker = Worker::with_memory(8 * MB);
        let _reservation = worker.cache.memory().reserve(8 * MB - MB / 2).unwrap();
        let query = Query { page_row_counts: vec![page_row_count], ..Query::new(&table).with_columns(&[1]) };
        assert!(worker.trace_runs::<3>(&query)[2].ends_with(expected_last_step));
    }
}

#[test]
fn columns_that_together_need_over_half_of_memory_are_read() {
    let mut random = Rng::with_seed(1);
    let table = Table::new([(); 3].map(|()| Column::from_integers(200_000, |_| random.i64(..))));
    let (worker, query) = (Worker::with_memory(9 * MB), Query::new(&table));
    (1..=3).for_each(|column| _ = worker.trace_runs::<2>(&query.with_columns(&[column])));
    let traces = [&[1, 2][..], &[2, 3], &[1, 2, 3]]
        .map(|columns| worker.run_query(&query.with_columns(columns)).format_steps());
    assert_eq!(traces, ["Serve", "Serve", "Read"]);
}

#[test]
fn page_that_could_never_fit_evicts_nothing() {
    let huge_table = Table::new([Column::new(LeafKind::Bytes, [Value::from_bytes(vec![7; 5 << 20])])]);
    let (worker, other_table) =
        (Worker::with_memory(8 * MB), Table { file_name: "other".into(), ..Table::with_row_groups(&[5000]) });
    worker.trace_runs::<2>(&Query::new(&other_table));
    assert_eq!(worker.trace_runs(&Query::new(&huge_table)), ["Read", "ListRowGroups Fill"]);
    worker.serve_query(&Query::new(&other_table));
}

#[test]
fn file_ranges_of_filled_columns_are_evicted_first() {
    let create_table = |name: &str, group_bytes| Table {
        file_name: name.into(),
        group_bytes,
        ..Table::with_row_groups(&[5000])
    };
    let (filled, unfilled, large) =
        (create_table("filled", 3 * MB), create_table("unfilled", 3 * MB), create_table("large", 40 * MB));
    let worker = Worker::with_memory(16 * MB);
    worker.trace_runs::<2>(&Query::new(&filled));
    worker.trace_runs::<2>(&Query { records_reads: false, ..Query::new(&unfilled) });
    worker.run_query(&Query::new(&large));

    let missing_range_counts = [&filled, &unfilled].map(|table| {
        let entries = DerivedEntries::new(worker.open_file(table));
        (0..3)
            .filter(|index| !entries.contains_range(entries.file_object_id(), index * MB..(index + 1) * MB))
            .count()
    });
    assert_eq!(missing_range_counts, [3, 0]);
    worker.serve_query(&Query::new(&filled));
}
