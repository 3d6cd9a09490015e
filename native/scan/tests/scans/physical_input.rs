//! A split reports the file bytes that the reader would have read, whether it is read or served.

use nearside_columnar::testing::{Column, Predicate};
use nearside_scan::ColumnExtent;

use crate::query::{InjectedFault, MAX_BUFFER_BYTES, Query};
use crate::table::{BATCH_ROWS, Table};
use crate::worker::Worker;

/// Returns the physical input of five runs of `query`. They cover a read, a column fill, a fragment fill
/// if there is a filter, and cache hits.
fn measure_each_run(query: &Query<'_>) -> [u64; 5] {
    let worker = Worker::new();
    [(); 5].map(|()| worker.run_query(query).physical_input_bytes)
}

#[test]
fn every_run_counts_the_requested_columns_of_every_row_group() {
    let table = Table::with_row_groups(&[3000, BATCH_ROWS, 2000]);
    let query = Query::new(&table);
    assert_eq!(measure_each_run(&query), [900; 5]);
    assert_eq!(measure_each_run(&query.with_columns(&[0, 2])), [600; 5]);
    assert_eq!(measure_each_run(&query.with_filter(Predicate::from_range(1, 7..=7))), [900; 5]);
}

#[test]
fn hit_counts_its_physical_input_as_saved_bytes() {
    let table = Table::with_row_groups(&[3000, 2000]);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(worker.get_statistic("decoded_saved_bytes"), 0);
    worker.serve_query(&query);
    assert_eq!(worker.get_statistic("decoded_saved_bytes"), 600);
}

#[test]
fn column_that_the_engine_does_not_request_counts_in_no_run() {
    let table = Table::with_row_groups(&[5000]);
    let query = Query { lazy_columns: vec![2], ..Query::new(&table) };
    let worker = Worker::new();
    worker.run_query(&Query::new(&table));
    let runs =
        [(); 2].map(|()| worker.run_query(&query)).map(|run| (run.format_steps(), run.physical_input_bytes));
    assert_eq!(runs, [("ListRowGroups Fill".into(), 200), ("Serve".into(), 200)]);
}

#[test]
fn row_groups_that_the_reader_would_prune_do_not_count() {
    // No boundary between row groups coincides with a boundary between vectors.
    let table = Table::with_row_groups(&[1500; 8]);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    for (rows, expected_bytes) in [(1500..3000, 300), (2999..3001, 600), (20_000..30_000, 0)] {
        assert_eq!(
            worker.serve_query(&query.with_filter(Predicate::from_range(0, rows))).physical_input_bytes,
            expected_bytes
        );
    }
}

#[test]
fn search_that_finds_nothing_counts_its_column_unless_a_value_index_could_prune() {
    let table = Table::new([Column::from_integers(5000, |row| row % 100 * 2)]);
    for (has_value_index, expected_bytes) in [(false, 100), (true, 0)] {
        let query = Query {
            extent: ColumnExtent { file_bytes: 100, has_value_index, has_page_index: false },
            ..Query::new(&table)
        };
        let (worker, search) =
            (Worker::with_cached_columns(&query), query.with_filter(Predicate::from_range(1, 7..=7)));
        assert_eq!([(); 3].map(|()| worker.serve_query(&search).physical_input_bytes), [expected_bytes; 3]);
        assert_eq!(worker.get_statistic("fragment_hits"), 1);
    }
}

#[test]
fn column_that_the_reader_reads_in_parts_counts_in_proportion() {
    let table = Table::with_row_groups(&[64 << 10]);
    let extent = ColumnExtent { file_bytes: 8 * MAX_BUFFER_BYTES, ..ColumnExtent::default() };
    let query = Query { extent, ..Query::new(&table).with_columns(&[0]) };
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(
        worker.serve_query(&query.with_fault(0, InjectedFault::EarlyStop)).physical_input_bytes,
        MAX_BUFFER_BYTES
    );
    assert_eq!(worker.serve_query(&query).physical_input_bytes, 8 * MAX_BUFFER_BYTES);
}

#[test]
fn small_file_counts_whole_and_once() {
    let table = Table::with_row_groups(&[BATCH_ROWS, 2000]);
    let query =
        Query { whole_file_bytes: 2008, ..Query::new(&table).with_filter(Predicate::from_range(1, 7..=7)) };
    assert_eq!(measure_each_run(&query), [2008; 5]);
}
