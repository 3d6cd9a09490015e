//! After a restart, corruption, a changed file or a panic, a scan may fall back to a read, but returns all rows.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use fastrand::Rng;
use nearside_columnar::testing::{Column, Predicate};
use nearside_scan::Step;

use crate::query::{InjectedFault, Query};
use crate::table::{BATCH_ROWS, CHUNK_ROWS, Table};
use crate::worker::Worker;

fn flip_bit(directory: &Path, offset: u64) {
    let data = File::options().read(true).write(true).open(directory.join("nearside/data-0")).unwrap();
    let mut byte = [0];
    data.read_exact_at(&mut byte, offset).unwrap();
    data.write_all_at(&[byte[0] ^ 4], offset).unwrap();
}

/// With 150,000 rows, the chunk of column 1 takes two cache entries and spans several disk segments.
fn create_random_table(row_count: usize) -> Table {
    let mut random = Rng::with_seed(1);
    Table::new([Column::from_integers(row_count, |_| random.i64(..))])
}

#[test]
fn columns_and_fragments_are_served_from_disk_after_a_restart() {
    let (directory, table) = (tempfile::tempdir().unwrap(), create_random_table(150_000));
    let query = Query::new(&table);
    let selective_query = query.with_filter(Predicate::from_range(0, ..100));
    Worker::with_disk(directory.path()).trace_runs::<3>(&selective_query);

    let worker = Worker::with_disk(directory.path());
    worker.serve_query(&query);
    worker.serve_query(&selective_query);
    assert_eq!(["column_hits", "fragment_hits"].map(|name| worker.get_statistic(name)), [1, 1]);
}

#[test]
fn flipped_bit_on_disk_ends_in_a_read_and_then_a_new_fill() {
    let (directory, table) = (tempfile::tempdir().unwrap(), create_random_table(150_000));
    let query = Query::new(&table).with_columns(&[1]);
    Worker::with_disk(directory.path()).trace_runs::<2>(&query);
    flip_bit(directory.path(), 600_000);

    let worker = Worker::with_disk(directory.path());
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill", "Serve"]);
    assert_eq!(worker.get_statistic("corrupt_reads"), 1);
    drop(worker);
    let worker = Worker::with_disk(directory.path());
    worker.serve_query(&query);
    assert_eq!(worker.get_statistic("corrupt_reads"), 0);
}

#[test]
fn corruption_in_a_later_chunk_resumes_the_read_at_that_chunk() {
    let (directory, table) = (tempfile::tempdir().unwrap(), create_random_table(2 * CHUNK_ROWS));
    let query = Query::new(&table).with_columns(&[1]);
    Worker::with_disk(directory.path()).trace_runs::<2>(&query);
    flip_bit(directory.path(), 3_300_000);

    let worker = Worker::with_disk(directory.path());
    assert_eq!(
        worker.run_query(&query).steps,
        [Step::Serve, Step::Resume { range: query.split.clone(), served_row_count: CHUNK_ROWS as u64 }]
    );
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill", "Serve Serve"]);
}

#[test]
fn file_that_changes_during_a_fill_publishes_no_column_or_fragment() {
    let table = Table::with_row_groups(&[5000]);
    for (records_reads, expected_steps) in [(true, "ListRowGroups Fill"), (false, "ListRowGroups Read")] {
        let query =
            Query { records_reads, ..Query::new(&table).with_filter(Predicate::from_range(1, 7..=7)) };
        let worker = Worker::new();
        worker.run_query(&query);
        assert_eq!(
            worker.run_query(&query.with_fault(1, InjectedFault::FileReplaced)).format_steps(),
            expected_steps
        );
        assert_eq!(worker.get_statistic("changed_files"), 1);
        assert!(worker.run_query(&query).format_steps().ends_with("Read"));
    }
}

#[test]
fn file_that_is_known_to_have_changed_is_not_served() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query::new(&table).with_filter(Predicate::from_range(1, 7..=7));
    worker.trace_runs::<3>(&query);
    assert_eq!(
        worker.run_query(&query.with_fault(0, InjectedFault::FileReplaced)).format_steps(),
        "ListRowGroups Read"
    );
}

#[test]
fn row_groups_of_a_changed_file_are_not_cached() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query::new(&table).with_columns(&[]);
    worker.run_query(&query);
    assert_eq!(
        worker.run_query(&query.with_fault(0, InjectedFault::FileReplaced)).format_steps(),
        "ListRowGroups Read"
    );
    assert_eq!(worker.run_query(&query).format_steps(), "ListRowGroups Serve");
}

#[test]
fn panic_after_a_fill_ends_in_a_read_of_exactly_the_remaining_batches() {
    let table = Table::with_row_groups(&[BATCH_ROWS, BATCH_ROWS, 10]);
    let query = Query::new(&table).with_columns(&[0]);
    for (step_index, remaining_range) in [(2, Some(1000..3008)), (3, Some(2000..3008)), (4, None)] {
        let worker = Worker::new();
        worker.run_query(&query);
        let result = worker.run_query(&query.with_fault(step_index, InjectedFault::Panic));
        assert_eq!(result.steps[step_index..], Vec::from_iter(remaining_range.map(Step::Read)));
        assert_eq!(worker.get_statistic("internal_errors"), 1);
    }
}

#[test]
fn panic_in_the_first_step_reads_the_whole_split_and_suspends_scans() {
    let table = Table::with_row_groups(&[5000]);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(
        worker.run_query(&query.with_fault(0, InjectedFault::Panic)).steps,
        [Step::Read(query.split.clone())]
    );
    assert!(worker.tracker.is_suspended());
    assert!(worker.open_scan(&worker.open_file(&table), &query).is_none());
}
