//! Cached conditions and cached subexpressions.

use nearside_columnar::testing::{Column, Predicate, Value};
use nearside_scan::LeafKind;

use crate::expressions::{DIVISOR, LEVEL, MESSAGE, PAYLOAD, TestConjunct, create_log_table};
use crate::query::{InjectedFault, Query};
use crate::table::{CHUNK_ROWS, Table};
use crate::worker::Worker;

/// Serves `query`, and returns the rows that kernels and conditions decided for its first conjunct.
fn count_native_and_cached_rows(worker: &Worker, query: &Query<'_>) -> [u64; 2] {
    let statistics = worker.serve_query(query).conjunct_statistics[0];
    [statistics.native_row_count, statistics.cached_row_count]
}

fn create_search<'a>(query: &Query<'a>) -> Query<'a> {
    query.with_conjunct(TestConjunct::from_substring(MESSAGE, "host-7."))
}

#[test]
fn condition_serves_other_projections_and_other_conjuncts() {
    let table = create_log_table(5000);
    let (worker, search) =
        (Worker::with_cached_columns(&Query::new(&table)), create_search(&Query::new(&table)));
    let queries = [
        search.with_columns(&[0, MESSAGE]),
        search.with_columns(&[MESSAGE, LEVEL]),
        search.with_conjunct(TestConjunct::from_user("u7")),
    ];
    assert_eq!(
        queries.map(|query| count_native_and_cached_rows(&worker, &query)),
        [[5000, 0], [0, 5000], [0, 5000]]
    );
}

#[test]
fn condition_serves_no_other_literal_column_settings_or_file() {
    let table = create_log_table(2000);
    let (query, other_table) = (Query::new(&table), Table { file_name: "other".into(), ..table.clone() });
    let worker = Worker::with_cached_columns(&query);
    worker.serve_query(&create_search(&query));
    let mut other_settings = create_search(&query);
    other_settings.conjuncts[0].settings = "other";
    let mut searches = vec![
        other_settings,
        query.with_conjunct(TestConjunct::from_substring(MESSAGE, "host-8.")),
        query.with_conjunct(TestConjunct::from_substring(PAYLOAD, "host-7.")),
    ];
    for other_query in [
        Query { decoding_key: "cet", ..query.clone() },
        Query { column_type: "other", ..query },
        Query::new(&other_table),
    ] {
        worker.trace_runs::<2>(&other_query);
        searches.push(create_search(&other_query));
    }
    for search in searches {
        assert_eq!(count_native_and_cached_rows(&worker, &search), [2000, 0]);
    }
}

#[test]
fn rows_that_a_scan_did_not_evaluate_are_evaluated_by_the_next() {
    let table = create_log_table(5000);
    let (worker, search) =
        (Worker::with_cached_columns(&Query::new(&table)), create_search(&Query::new(&table)));
    worker.serve_query(&Query { max_page_rows: 1, ..search.with_fault(0, InjectedFault::EarlyStop) });
    let queries = [
        Query { dynamic_filter: Some((0, Predicate::from_range(DIVISOR, ..10))), ..search.clone() },
        search.clone(),
        search,
    ];
    assert_eq!(
        queries.map(|query| count_native_and_cached_rows(&worker, &query)),
        [[500, 0], [4500, 500], [0, 5000]]
    );
}

#[test]
fn hit_loads_only_chunks_with_matches_and_the_dictionaries_that_they_inherit() {
    let (row_count, names) = (2 * CHUNK_ROWS + 10, ["common", "rare"].map(Value::from_bytes));
    let values = (0..row_count).map(|row| names[usize::from(row == row_count - 1)].clone());
    let table = Table::new([Column::new(LeafKind::Bytes, values)]);
    let query = Query { uses_string_dictionaries: true, ..Query::new(&table) };
    let (worker, search) =
        (Worker::with_cached_columns(&query), query.with_conjunct(TestConjunct::from_substring(1, "rare")));
    let [all_bytes, miss_bytes, hit_bytes] = [&query, &search, &search].map(|query| {
        let previous_bytes = worker.get_statistic("decoded_read_bytes");
        worker.serve_query(query);
        worker.get_statistic("decoded_read_bytes") - previous_bytes
    });
    assert!(hit_bytes < miss_bytes && miss_bytes < all_bytes / 2, "{hit_bytes}, {miss_bytes}, {all_bytes}");
}

#[test]
fn condition_is_written_to_disk_only_after_it_has_been_reused() {
    let (table, directory) = (create_log_table(2000), tempfile::tempdir().unwrap());
    let query = Query::new(&table);
    let (repeated, single) =
        (create_search(&query), query.with_conjunct(TestConjunct::from_substring(MESSAGE, "host-8.")));
    let worker = Worker::with_disk(directory.path());
    for query in [&query, &query, &repeated, &repeated, &single] {
        worker.run_query(query);
    }
    worker.wait_until_zero("pending_fill_bytes");
    worker.cache.close();
    let worker = Worker::with_disk(directory.path());
    assert_eq!(
        [repeated, single].map(|query| count_native_and_cached_rows(&worker, &query)),
        [[0, 2000], [2000, 0]]
    );
}

#[test]
fn repeated_json_path_is_stored_and_serves_any_literal_without_its_source_column() {
    let table = create_log_table(4000);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    let results = ["u1", "u2", "u3", "absent"].map(|user| {
        let previous_bytes = worker.get_statistic("decoded_read_bytes");
        let row_count = worker.serve_query(&query.with_conjunct(TestConjunct::from_user(user))).row_count();
        let has_read_payloads = worker.get_statistic("decoded_read_bytes") - previous_bytes > 10_000;
        (
            row_count,
            has_read_payloads,
            ["subexpression_fills", "subexpression_hits"].map(|name| worker.get_statistic(name)),
        )
    });
    assert_eq!(results, [(100, true, [0, 0]), (100, true, [1, 0]), (100, true, [1, 1]), (0, false, [1, 2])]);
}
