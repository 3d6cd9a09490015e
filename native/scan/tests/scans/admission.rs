//! Which scans fill columns, and which scans those columns serve.

use nearside_columnar::testing::Predicate;
use nearside_scan::{FillAbortReason, FillKind, RowGroup, Speculation, Step};

use crate::query::{InjectedFault, MAX_SPECULATIVE_BYTES, Query};
use crate::remote::RemoteFile;
use crate::table::{BATCH_ROWS, Table};
use crate::worker::{MB, Worker};

#[test]
fn first_scan_reads_the_second_fills_and_the_third_is_served() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[3000, 2000]));
    assert_eq!(worker.trace_runs(&Query::new(&table)), ["Read", "ListRowGroups Fill", "Serve"]);
    let counters = ["column_misses", "column_fills", "column_hits"].map(|name| worker.get_statistic(name));
    assert_eq!(counters, [2, 1, 1]);
    assert_eq!(worker.get_statistic("decoded_read_bytes"), worker.get_statistic("decoded_fill_bytes"));
}

#[test]
fn small_row_groups_share_a_batch_and_large_ones_are_filled_separately() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[10, BATCH_ROWS, BATCH_ROWS - 1, 1, 10]));
    let query = Query::new(&table).with_columns(&[0]);
    worker.run_query(&query);
    assert_eq!(worker.run_query(&query).steps[1..], [0..2000, 2000..4000, 4000..5008].map(Step::Fill));
    assert_eq!(worker.serve_query(&query).steps.len(), 3);
}

#[test]
fn cached_columns_serve_another_projection_and_literal() {
    let table = Table::with_row_groups(&[5000]);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query.with_filter(Predicate::from_range(1, 7..=7)));
    assert_eq!(
        worker
            .serve_query(&query.with_columns(&[2, 1]).with_filter(Predicate::from_range(1, 8..=9)))
            .row_count(),
        100
    );
    assert_eq!(worker.serve_query(&query.with_columns(&[0, 0])).row_count(), 5000);
}

#[test]
fn wider_projection_fills_only_the_columns_that_are_missing() {
    let table = Table::with_row_groups(&[5000]);
    let query = Query::new(&table);
    let worker = Worker::with_cached_columns(&query.with_columns(&[1]));
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill", "Serve"]);
    assert_eq!(worker.get_statistic("decoded_fill_bytes"), worker.get_statistic("decoded_read_bytes"));
}

#[test]
fn splits_of_one_file_are_cached_separately() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[300, 200, 100]));
    for split in [0..1000, 1000..3000, 0..3000] {
        let query = Query { split, ..Query::new(&table) };
        assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill", "Serve"]);
    }
    assert_eq!(
        worker.trace_runs(&Query { split: 1..999, ..Query::new(&table) }),
        ["Read", "ListRowGroups", ""]
    );
}

#[test]
fn different_file_decoding_or_column_key_never_hits() {
    let table = Table::with_row_groups(&[5000]);
    let other_file = Table { file_name: "refunds".into(), ..table.clone() };
    let query = Query::new(&table).with_filter(Predicate::from_range(1, 7..=7));
    let worker = Worker::with_cached_columns(&query);
    worker.serve_query(&query);
    assert_eq!(worker.get_statistic("fragment_fills"), 1);
    for other_query in [
        Query { table: &other_file, ..query.clone() },
        Query { decoding_key: "tokyo", ..query.clone() },
        Query { column_type: "widened", ..query.clone() },
    ] {
        assert_eq!(worker.trace_runs(&other_query), ["Read", "ListRowGroups Fill"]);
    }
}

#[test]
fn scan_that_stops_early_does_not_count_towards_a_fill() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query::new(&table);
    assert_eq!(worker.trace_runs(&query.with_fault(0, InjectedFault::EarlyStop)), ["Read"; 3]);
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Fill"]);
}

#[test]
fn fill_that_stops_early_publishes_nothing_and_is_retried_by_the_next_scan() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    // The fill is not published even though its only page contains all rows.
    let query = Query { page_row_counts: vec![5000], ..Query::new(&table) };
    worker.run_query(&query);
    assert_eq!(
        worker.run_query(&query.with_fault(1, InjectedFault::EarlyStop)).format_steps(),
        "ListRowGroups Fill"
    );
    assert_eq!(worker.trace_runs(&query), ["ListRowGroups Fill", "Serve"]);
}

#[test]
fn concurrent_scans_do_not_start_the_same_fill() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query::new(&table);
    worker.run_query(&query);
    worker.run_query(&query.with_fault(1, InjectedFault::EarlyStop));
    let mut scans = [(); 2].map(|()| worker.open_scan(&worker.open_file(&table), &query).unwrap());
    let mut remote = RemoteFile::new(&table);
    for scan in &mut scans {
        assert_eq!(scan.next_step(&mut remote), Step::ListRowGroups(query.split.clone()));
        scan.set_row_groups(vec![query.create_layout(RowGroup { offset: 0, row_count: 5000 })], &mut remote)
            .unwrap();
    }
    let steps = scans.each_mut().map(|scan| scan.next_step(&mut remote));
    assert_eq!(steps, [Step::Fill(query.split.clone()), Step::Read(query.split)]);
}

#[test]
fn pruned_row_groups_are_not_filled() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[BATCH_ROWS, BATCH_ROWS, BATCH_ROWS, 10]));
    let third_group = Predicate::from_range(0, 2 * BATCH_ROWS as i64..3 * BATCH_ROWS as i64);
    let query = Query::new(&table).with_columns(&[0]).with_filter(third_group);
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Probe Probe Probe Fill Probe"]);
    assert_eq!(
        worker.run_query(&query).steps[1..],
        [Step::Read(0..2000), Step::Serve, Step::Read(3000..4008)]
    );
}

#[test]
fn split_whose_row_groups_are_unknown_or_out_of_order_is_read_whole() {
    let table = Table::with_row_groups(&[3000, 2000]);
    for list_row_groups in
        [|_: &[RowGroup]| None, |row_groups: &[RowGroup]| Some(vec![row_groups[1], row_groups[0]])]
    {
        let query = Query { list_row_groups, ..Query::new(&table) };
        assert_eq!(Worker::new().trace_runs(&query), ["Read", "ListRowGroups Read", "ListRowGroups Read"]);
    }
}

#[test]
fn row_groups_at_one_offset_are_filled_together() {
    let table = Table::with_row_groups(&[BATCH_ROWS + 10]);
    let list_row_groups = |_: &[RowGroup]| {
        Some([BATCH_ROWS as u64, 10].map(|row_count| RowGroup { offset: 0, row_count }).into())
    };
    let query = Query { list_row_groups, ..Query::new(&table).with_columns(&[0]) };
    assert_eq!(Worker::new().trace_runs(&query), ["Read", "ListRowGroups Fill", "Serve"]);
}

#[test]
fn fill_whose_row_count_differs_from_the_footer_is_not_published() {
    for (row_count, expected_second_run) in [(4999, "ListRowGroups Probe Fill"), (5001, "ListRowGroups Fill")]
    {
        let table = Table::with_row_groups(&[row_count]);
        let query = Query {
            list_row_groups: |_| Some(vec![RowGroup { offset: 0, row_count: 5000 }]),
            ..Query::new(&table)
        };
        assert_eq!(Worker::new().trace_runs(&query), ["Read", expected_second_run, "Read"]);
    }
}

#[test]
fn table_whose_columns_do_not_fit_gets_fragments_and_no_columns() {
    let table = Table { group_bytes: 2 * MB, ..Table::with_row_groups(&[100_000]) };
    let files = ["1", "2", "3", "4"].map(|name| Table { file_name: name.into(), ..table.clone() });
    let queries = files.each_ref().map(|file| Query::new(file).with_filter(Predicate::from_range(1, 7..=7)));
    let worker = Worker::with_memory(8 * MB);
    for expected_steps in ["Read", "ListRowGroups Read", "Serve"] {
        assert_eq!(worker.run_query(&queries[0]).format_steps(), expected_steps);
        queries[1..]
            .iter()
            .for_each(|split| assert_eq!(worker.run_split(split).format_steps(), expected_steps));
    }
    assert_eq!(["column_fills", "fragment_hits"].map(|name| worker.get_statistic(name)), [0, 4]);
    assert_eq!(Worker::with_memory(8 * MB).trace_runs(&queries[0]), ["Read", "ListRowGroups Fill"]);
}

#[test]
fn column_that_the_engine_has_never_requested_is_not_filled() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query = Query { lazy_columns: vec![2], ..Query::new(&table) };
    assert_eq!(worker.trace_runs(&query), ["Read", "ListRowGroups Read", "Read"]);

    let other_file = Table { file_name: "refunds".into(), ..table.clone() };
    worker.run_query(&Query::new(&other_file));
    assert_eq!(worker.trace_runs(&query), ["ListRowGroups Fill", "Serve"]);
}

#[test]
fn fill_speculates_only_if_the_footer_bounds_the_block_size() {
    let table = Table::with_row_groups(&[5000]);
    for (max_block_bytes, expected) in [
        (MAX_SPECULATIVE_BYTES, Speculation::AllColumns { max_block_bytes: MAX_SPECULATIVE_BYTES }),
        (MAX_SPECULATIVE_BYTES + 1, Speculation::Disabled),
    ] {
        let (worker, query) = (Worker::new(), Query { max_block_bytes, ..Query::new(&table) });
        assert_eq!(
            [(); 2].map(|()| worker.run_query(&query).speculations),
            [[Speculation::Disabled], [expected]]
        );
    }
}

#[test]
fn fragment_fill_loads_no_column_that_the_engine_has_never_requested() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let query =
        Query { lazy_columns: vec![2], ..Query::new(&table).with_filter(Predicate::from_range(1, 7..=7)) };
    worker.run_query(&query);
    assert_eq!(
        worker.run_query(&query).speculations,
        [Speculation::FilteredColumns { max_block_bytes: query.max_block_bytes }]
    );
}

#[test]
fn failed_fill_is_not_retried_even_if_its_query_fails_too() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[5000]));
    let (query, mut remote) = (Query::new(&table), RemoteFile::new(&table));
    worker.run_query(&query);
    let mut scan = worker.open_scan(&worker.open_file(&table), &query).unwrap();
    scan.next_step(&mut remote);
    scan.set_row_groups(vec![query.create_layout(RowGroup { offset: 0, row_count: 5000 })], &mut remote)
        .unwrap();
    assert_eq!(scan.next_step(&mut remote), Step::Fill(query.split.clone()));

    scan.abort_fill(FillKind::Columns, FillAbortReason::Failed);
    drop(scan);

    assert_eq!(worker.trace_runs(&query), ["Read"; 3]);
    assert_eq!(worker.get_statistic("dropped_fills"), 1);
}
