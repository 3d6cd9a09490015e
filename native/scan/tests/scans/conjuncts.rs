//! The evaluation of conjuncts. The driver checks that each scan returns every row that passes or fails
//! with an error, so these tests assert on how many other rows it returns.

use std::time::{Duration, Instant};

use nearside_columnar::testing::{Predicate, Value, compare_values};
use nearside_scan::{LeafKind, Step};

use crate::expressions::{DIVISOR, LEVEL, MESSAGE, TestConjunct, TestEvaluator, create_log_table};
use crate::query::Query;
use crate::remote::RemoteFile;
use crate::worker::Worker;

#[test]
fn conjuncts_drop_rows_after_the_filters() {
    let table = create_log_table(7700);
    let query = Query::new(&table);
    let search = query
        .with_filter(Predicate::from_range(0, ..5500))
        .with_conjunct(TestConjunct::from_substring(MESSAGE, "host-7."));
    let result = Worker::with_cached_columns(&query).serve_query(&search);
    let statistics = result.conjunct_statistics[0];
    assert_eq!(
        (result.row_count(), statistics.native_row_count, statistics.dropped_row_count),
        (100, 5500, 5400)
    );
}

#[test]
fn conjunct_that_passes_most_rows_stops_being_evaluated() {
    let table = create_log_table(30_000);
    let (query, conjunct) = (Query::new(&table), TestConjunct::from_substring(LEVEL, "level"));
    let worker = Worker::with_cached_columns(&query);
    assert_eq!(
        worker.serve_query(&query.with_conjunct(conjunct)).conjunct_statistics[0].native_row_count,
        4096
    );
    assert_eq!(worker.get_statistic("condition_fills"), 0);
}

#[test]
fn row_is_kept_if_the_engine_might_raise_an_error_on_it() {
    let table = create_log_table(1100);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    let (search, quotient) =
        (TestConjunct::from_substring(MESSAGE, "absent"), TestConjunct::from_quotient(1000));
    let opaque = quotient.clone().into_opaque();
    // The quotient fails on 11 rows, and the search is null on 100 rows. One row is in both sets.
    for (conjuncts, expected_row_count) in [
        ([&quotient, &search], 11),
        ([&search, &quotient], 1),
        ([&opaque, &search], 1100),
        ([&search, &opaque], 100),
    ] {
        let query = Query { conjuncts: conjuncts.map(Clone::clone).into(), ..query.clone() };
        assert_eq!([(); 2].map(|()| worker.serve_query(&query).row_count()), [expected_row_count; 2]);
    }
}

#[test]
fn random_filters_return_every_needed_row_while_they_share_conditions() {
    let table = create_log_table(6000);
    let (query, mut random) = (Query::new(&table), fastrand::Rng::with_seed(21));
    let worker = Worker::with_cached_columns(&query);
    let conjuncts = [
        TestConjunct::from_substring(MESSAGE, "host-1"),
        TestConjunct::from_substring(MESSAGE, "5"),
        TestConjunct::from_user("u10"),
        TestConjunct::from_user("u0"),
        TestConjunct::from_unknown_function(LEVEL, "3"),
        TestConjunct::from_quotient(2),
        TestConjunct::from_quotient(5).into_opaque(),
    ];
    for _ in 0..if std::env::var_os("NEARSIDE_STRESS").is_some() { 3000 } else { 60 } {
        let mut query = query.clone();
        random.shuffle(&mut query.columns);
        query.conjuncts =
            (0..random.usize(1..4)).map(|_| random.choice(&conjuncts).unwrap().clone()).collect();
        query.filters.extend(random.bool().then(|| Predicate::from_range(DIVISOR, ..random.i64(0..100))));
        query.dynamic_filter = random.bool().then(|| (0, Predicate::from_range(0, random.i64(0..6000)..)));
        worker.serve_query(&query);
    }
    assert!(worker.get_statistic("condition_hits") > 0);
}

#[test]
fn evaluator_receives_each_dictionary_entry_once_for_all_splits() {
    let (mut table, worker) = (create_log_table(1400), Worker::new());
    table.group_row_counts = vec![700, 700];
    let results = [0..1000, 1000..2000].map(|split| {
        let query = Query { split, ..Query::new(&table) };
        worker.trace_runs::<2>(&query);
        let result =
            worker.serve_query(&query.with_conjunct(TestConjunct::from_unknown_function(LEVEL, "3")));
        (result.row_count(), result.evaluated_value_count)
    });
    assert_eq!(results, [(100, 7), (100, 0)]);
}

#[test]
fn evaluator_is_not_consulted_for_most_values_of_a_large_dictionary() {
    let table = create_log_table(9000);
    let query = Query { uses_string_dictionaries: true, ..Query::new(&table) };
    let search = query.with_conjunct(TestConjunct::from_unknown_function(MESSAGE, "host-7."));
    assert!(Worker::with_cached_columns(&query).serve_query(&search).evaluated_value_count < 1100);
}

#[test]
fn idle_program_releases_its_memory() {
    let table = create_log_table(700);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    worker.serve_query(&query.with_conjunct(TestConjunct::from_unknown_function(LEVEL, "3")));
    let used_bytes = worker.cache.memory().used_bytes();
    worker.tracker.run_maintenance(Instant::now() + Duration::from_mins(1));
    assert!(worker.cache.memory().used_bytes() < used_bytes);
}

#[test]
fn search_without_matches_fills_the_columns_that_the_engine_never_requested() {
    let table = create_log_table(3000);
    let query = Query { columns: vec![0, MESSAGE], lazy_columns: vec![0], ..Query::new(&table) };
    let search = query.with_conjunct(TestConjunct::from_substring(MESSAGE, "absent"));
    assert_eq!(Worker::new().trace_runs(&search), ["Read", "ListRowGroups Fill", "Serve"]);
}

#[test]
fn filtered_column_counts_as_physical_input_although_no_row_is_returned() {
    let table = create_log_table(3000);
    let query = Query::new(&table);
    let (worker, search) = (
        Worker::with_cached_columns(&query),
        query.with_conjunct(TestConjunct::from_substring(MESSAGE, "absent")),
    );
    assert_eq!(
        [(); 2].map(|()| worker.serve_query(&search).physical_input_bytes),
        [query.extent.file_bytes; 2]
    );
}

/// Returns a search whose columns are never filled.
fn create_uncached_search<'a>(query: &Query<'a>, needle: &str) -> Query<'a> {
    Query { records_reads: false, ..query.with_conjunct(TestConjunct::from_substring(MESSAGE, needle)) }
}

#[test]
fn fragment_holds_the_rows_that_pass_the_conjuncts_and_serves_no_other_literal() {
    let (table, worker) = (create_log_table(5500), Worker::new());
    let search = create_uncached_search(&Query::new(&table), "host-7.");
    assert_eq!(worker.trace_runs(&search), ["Read", "ListRowGroups Read"]);
    assert_eq!(worker.serve_query(&search).row_count(), 100);
    assert_eq!(worker.trace_runs(&create_uncached_search(&Query::new(&table), "host-8.")), ["Read"]);
}

#[test]
fn fragment_of_the_filters_serves_any_conjunct() {
    let (table, worker) = (create_log_table(5500), Worker::new());
    let query = Query::new(&table).with_filter(Predicate::from_range(DIVISOR, ..10));
    for needle in ["host-1.", "host-2."] {
        worker.run_query(&create_uncached_search(&query, needle));
    }
    assert_eq!(worker.serve_query(&create_uncached_search(&query, "host-3.")).row_count(), 50);
    assert_eq!(worker.get_statistic("fragment_hits"), 1);
}

#[test]
fn resume_position_in_a_fragment_counts_the_rows_that_pass_the_filters() {
    let (table, worker) = (create_log_table(5500), Worker::new());
    let query = Query { max_page_rows: 4, ..Query::new(&table) }.with_filter(Predicate::from_range(0, 100..));
    let search = create_uncached_search(&query, "host-7.");
    worker.trace_runs::<2>(&search);

    let mut scan = worker.open_scan(&worker.open_file(&table), &search).unwrap();
    assert_eq!(scan.next_step(&mut RemoteFile::new(&table)), Step::Serve);
    assert_eq!(scan.advance_page(&mut TestEvaluator { conjuncts: &[], value_count: 0 }), Ok(Some(4)));
    scan.cursor_mut().unwrap().select_page_rows(&[0, 2]);
    let position = scan.abort_serving();
    // The page has the rows 107, 157, 207 and 257 of the table.
    assert_eq!(
        (position.is_fragment, position.returned_row_count, position.page_row_indexes),
        (true, 158, vec![7, 107])
    );
}

#[test]
fn equality_finds_strings_that_are_compressed_or_plain() {
    let table = create_log_table(9000);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query);
    for rows in [vec![8999], (1..9000).step_by(97).filter(|row| row % 11 != 0).collect()] {
        let mut values: Vec<_> = rows.iter().map(|row| table.columns[MESSAGE].values[*row].clone()).collect();
        values.push(Value::from_bytes("request 8997 from host-48."));
        values.sort_by(|left, right| compare_values(LeafKind::Bytes, left, right).unwrap());
        let lookup = query.with_filter(Predicate::from_values(MESSAGE, values));
        assert_eq!(worker.serve_query(&lookup).row_count(), rows.len());
    }
}
