//! An invalid value from the engine is an internal error, which suspends the catalog's scans.

use nearside_scan::{ColumnFilter, InvalidRequest, RowGroup, SplitScan};

use crate::query::Query;
use crate::remote::RemoteFile;
use crate::table::Table;
use crate::worker::Worker;

fn create_filter_on_unknown_column() -> ColumnFilter<'static> {
    ColumnFilter { column_index: 3, allows_null: true, ranges: Vec::new() }
}

#[track_caller]
fn assert_internal_error(worker: &Worker) {
    assert!(worker.tracker.is_suspended());
    assert_eq!(worker.get_statistic("internal_errors"), 1);
}

#[test]
fn invalid_request_opens_no_scan() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[10]));
    let mut request = Query::new(&table).create_request("1".into(), &[]);
    request.filters.push(create_filter_on_unknown_column());
    assert!(SplitScan::open(&worker.tracker, &worker.open_file(&table), request).is_none());
    assert_internal_error(&worker);
}

#[test]
fn invalid_dynamic_filter_is_rejected() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[10]));
    let mut scan = worker.open_scan(&worker.open_file(&table), &Query::new(&table)).unwrap();
    assert_eq!(
        scan.set_dynamic_filters(&[create_filter_on_unknown_column()]),
        Err(InvalidRequest::UnknownColumn { column_index: 3, column_count: 3 })
    );
    assert_internal_error(&worker);
}

#[test]
fn row_group_without_an_extent_for_each_column_is_rejected() {
    let (worker, table) = (Worker::new(), Table::with_row_groups(&[10]));
    let query = Query::new(&table);
    let mut scan = worker.open_scan(&worker.open_file(&table), &query).unwrap();
    let layout = query.with_columns(&[0]).create_layout(RowGroup { offset: 0, row_count: 10 });
    assert_eq!(
        scan.set_row_groups(vec![layout], &mut RemoteFile::new(&table)),
        Err(InvalidRequest::ExtentCountMismatch { offset: 0, extent_count: 1, column_count: 3 })
    );
    assert_internal_error(&worker);
}
