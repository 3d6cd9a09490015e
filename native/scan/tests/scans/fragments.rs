//! A fragment caches the rows of a split that passed a predicate.

use nearside_columnar::testing::{Predicate, Value};

use crate::query::{InjectedFault, Query};
use crate::table::{BATCH_ROWS, Table};
use crate::worker::Worker;

fn create_selective_query(table: &Table) -> Query<'_> {
    Query::new(table).with_filter(Predicate::from_range(1, 10..20))
}

fn get_fill_and_hit_counts(worker: &Worker) -> [u64; 2] {
    ["fragment_fills", "fragment_hits"].map(|name| worker.get_statistic(name))
}

#[test]
fn fragment_is_filled_when_its_predicate_repeats_after_its_columns_are_filled() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let after_each_run = [(); 4].map(|()| {
        (worker.run_query(&create_selective_query(&table)).row_count(), get_fill_and_hit_counts(&worker))
    });
    assert_eq!(after_each_run, [(5000, [0, 0]), (5000, [0, 0]), (500, [1, 0]), (500, [1, 1])]);
}

#[test]
fn fragment_serves_no_other_predicate_or_columns() {
    let table = Table::with_row_groups(&[5000]);
    let (unfiltered_query, query) =
        (Query::new(&table), create_selective_query(&table).with_columns(&[0, 1]));
    let worker = Worker::with_cached_columns(&unfiltered_query);
    worker.trace_runs::<2>(&query);
    for other_query in [
        query.with_columns(&[1, 2]),
        query.with_columns(&[0, 1, 2]),
        unfiltered_query.with_columns(&[0, 1]).with_filter(Predicate::from_range(1, 10..=20)),
        unfiltered_query.with_columns(&[0, 1]).with_filter(Predicate::from_range(0, 10..20)),
        unfiltered_query
            .with_columns(&[0, 1])
            .with_filter(Predicate { allows_null: true, ..query.filters[0].clone() }),
    ] {
        worker.serve_query(&other_query);
    }
    assert_eq!(get_fill_and_hit_counts(&worker), [1, 0]);
}

#[test]
fn fragment_serves_its_columns_and_filters_in_any_order() {
    let table = Table::with_row_groups(&[5000]);
    let mut query = create_selective_query(&table)
        .with_columns(&[2, 0, 1])
        .with_filter(Predicate::from_values(2, [Value::from_bytes("c")]));
    let worker = Worker::with_cached_columns(&query);
    worker.serve_query(&query);
    query.filters.reverse();
    for columns in [[0, 1, 2], [1, 2, 0], [2, 1, 0]] {
        worker.serve_query(&query.with_columns(&columns));
    }
    assert_eq!(get_fill_and_hit_counts(&worker), [1, 3]);
}

#[test]
fn fragment_is_filled_without_dynamic_filters_and_served_with_them() {
    let table = Table::with_row_groups(&[5000]);
    let query = create_selective_query(&table);
    let join_query = Query { dynamic_filter: Some((0, Predicate::from_range(0, ..1000))), ..query.clone() };
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(
        [&join_query, &query, &join_query].map(|query| worker.serve_query(query).row_count()),
        [500, 500, 100]
    );
    assert_eq!(get_fill_and_hit_counts(&worker), [1, 2]);
}

#[test]
fn fragment_combines_the_rows_of_served_and_read_batches() {
    let table = Table::with_row_groups(&[BATCH_ROWS, 5000]);
    let query =
        Query { uses_string_dictionaries: true, records_reads: false, ..create_selective_query(&table) };
    let worker = Worker::with_cached_columns(&Query { split: 0..1000, ..Query::new(&table) });
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Serve Read", "Serve"]);
}

#[test]
fn fragment_may_have_no_rows() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query::new(&table).with_filter(Predicate::from_range(1, 100..));
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Read", "Serve"]);
    assert_eq!(get_fill_and_hit_counts(&worker), [1, 1]);
}

#[test]
fn fragment_of_more_than_an_eighth_of_the_rows_is_rejected_and_not_retried_immediately() {
    let table = Table::with_row_groups(&[8000]);
    for (row_count, expected_fill_count) in [(1000, 1), (1001, 0)] {
        let query = Query::new(&table).with_filter(Predicate::from_range(0, ..row_count));
        let worker = Worker::with_cached_columns(&query);
        assert_eq!(
            [(); 3].map(|()| worker.serve_query(&query).fragment_values.len()),
            [row_count as usize, 0, 0]
        );
        assert_eq!(worker.get_statistic("fragment_fills"), expected_fill_count);
    }
}

#[test]
fn scan_that_stops_early_publishes_no_fragment() {
    let table = Table::with_row_groups(&[5000]);
    let query = create_selective_query(&table);
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(worker.serve_query(&query.with_fault(0, InjectedFault::EarlyStop)).fragment_values.len(), 500);
    worker.serve_query(&query);
    assert_eq!(get_fill_and_hit_counts(&worker), [1, 0]);
}
