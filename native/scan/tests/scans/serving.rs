//! Serving and filtering across the chunks and batches of a split.

use nearside_columnar::testing::{Column, Predicate, Value};

use crate::query::Query;
use crate::table::{BATCH_ROWS, Table};
use crate::worker::Worker;

#[test]
fn row_group_without_rows_is_filled_and_served_with_the_others() {
    let table = Table::with_row_groups(&[0, BATCH_ROWS, 0]);
    let query = Query::new(&table);
    assert_eq!(Worker::with_cached_columns(&query).serve_query(&query).format_steps(), "Serve Serve");
}

#[test]
fn scan_without_columns_is_served_its_row_count() {
    let table = Table::with_row_groups(&[9000, 11]);
    let query = Query::new(&table).with_columns(&[]);
    assert_eq!(Worker::new().trace_runs(&query), ["Read", "ListRowGroups Serve", "Serve"]);
}

#[test]
fn string_filter_uses_the_dictionary_of_each_chunk() {
    let table = Table::with_row_groups(&[BATCH_ROWS, 700]);
    let (query, predicate) = (Query::new(&table), Predicate::from_values(2, [Value::from_bytes("c")]));
    let worker = Worker::with_cached_columns(&query);
    for query in
        [query.with_filter(predicate.clone()), Query { dynamic_filter: Some((0, predicate)), ..query }]
    {
        assert!(worker.serve_query(&query).columns[2].iter().all(|value| *value == Value::from_bytes("c")));
    }
}

#[test]
fn dynamic_filter_applies_from_the_vector_after_it_is_set() {
    let (table, literal) = (Table::with_row_groups(&[40_000]), Value::from_bytes("c"));
    let query = Query::new(&table);
    let dynamic_filter = Some((2, Predicate::from_values(2, [literal.clone()])));
    let result = Worker::with_cached_columns(&query).serve_query(&Query { dynamic_filter, ..query });
    assert_eq!(result.page_row_counts[..2], [8192, 8192]);
    assert!(result.columns[2][2 * 8192..].iter().all(|value| *value == literal));
}

#[test]
fn chunk_without_a_matching_row_yields_an_empty_page() {
    let table = Table::new([Column::from_integers(1_100_000, |row| row / 1_099_999)]);
    let query = Query::new(&table).with_columns(&[1]);
    let result =
        Worker::with_cached_columns(&query).serve_query(&query.with_filter(Predicate::from_range(1, 1..)));
    assert_eq!(result.page_row_counts, [0, 0, 0, 0, 1]);
}
